package standin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	jobsKept   = 4096
	jobLife    = 15 * time.Minute
	tasksNamed = 3
)

// A chatBot answers from the open tasks, through a job that the asker polls.
type chatBot struct {
	tasks      *taskStore
	jobTime    time.Duration
	jobs       *simplelru.LRU[string, job]
	conditions *Conditions
}

type job struct {
	result  jsontext.Value
	started time.Time
}

func newChatBot(tasks *taskStore, jobTime time.Duration, conditions *Conditions) *chatBot {
	jobs, _ := simplelru.NewLRU[string, job](jobsKept, nil) // fails only for a size below one
	return &chatBot{tasks: tasks, jobTime: jobTime, jobs: jobs, conditions: conditions}
}

type chatRequest struct {
	Query string `json:"query"`
}

type chatResult struct {
	Response string `json:"response"`
}

func (c *chatBot) ask(r chatRequest) answer {
	if strings.TrimSpace(r.Query) == "" {
		return invalid("query required")
	}
	result := encode(chatResult{c.respond(r.Query)})
	if c.conditions.OldChat {
		return succeeded(result)
	}
	return c.startJob(result)
}

func (c *chatBot) startJob(result jsontext.Value) answer {
	id := "job-" + uuid.NewString()
	c.jobs.Add(id, job{result: result, started: time.Now()})
	return answer{body: fmt.Appendf(nil, `{"job_id":%q,"status":"accepted"}`, id)}
}

type jobRequest struct {
	JobID string `json:"job_id"`
}

type jobStatus struct {
	OK     bool           `json:"ok"`
	Status string         `json:"status"`
	Error  string         `json:"error,omitzero"`
	Result jsontext.Value `json:"result,omitzero"`
}

func (c *chatBot) status(r jobRequest) answer {
	job, found := c.jobs.Get(r.JobID)
	status := jobStatus{OK: true}
	age := time.Since(job.started)
	switch {
	case !found || age > jobLife:
		return failed("not_found", ":not_found")
	case age < c.jobTime:
		status.Status = "processing"
	case c.conditions.ChatFails:
		status.Status = "failed"
		status.Error = ":llm_unavailable"
	default:
		status.Status = "completed"
		status.Result = job.result
	}
	return answer{body: encode(status)}
}

// respond names the most pressing of the tasks that the question is about, or of
// all tasks when it is about none.
func (c *chatBot) respond(question string) string {
	open := c.tasks.listed
	if len(open) == 0 {
		return "You have no open tasks."
	}
	wanted := keywords(question)
	about := slices.DeleteFunc(slices.Clone(open), func(t *storedTask) bool { return matches(wanted, t.Title) == 0 })
	if len(about) > 0 {
		return fmt.Sprintf("Open tasks about that: %d of %d. %s", len(about), len(open), mostPressing(about))
	}
	return fmt.Sprintf("Open tasks: %d. %s", len(open), mostPressing(open))
}

func mostPressing(tasks []*storedTask) string {
	var named []string
	for _, priority := range slices.Backward(priorities) {
		for _, task := range tasks {
			if task.Priority == priority && len(named) < tasksNamed {
				named = append(named, fmt.Sprintf("%s (%s)", task.Title, priority))
			}
		}
	}
	return "Most pressing: " + strings.Join(named, "; ") + "."
}
