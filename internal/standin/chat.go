package standin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	jobsKept   = 4096
	tasksNamed = 3
)

// A chatBot answers from the open tasks, through a job that the asker polls.
type chatBot struct {
	tasks   *taskStore
	jobTime time.Duration
	jobs    *simplelru.LRU[string, job]
}

type job struct {
	answer string
	ready  time.Time
}

func newChatBot(tasks *taskStore, jobTime time.Duration) *chatBot {
	jobs, _ := simplelru.NewLRU[string, job](jobsKept, nil) // fails only for a size below one
	return &chatBot{tasks: tasks, jobTime: jobTime, jobs: jobs}
}

type chatRequest struct {
	Query string `json:"query"`
}

func (c *chatBot) ask(r chatRequest) any {
	if strings.TrimSpace(r.Query) == "" {
		return invalid("query is required")
	}
	id := "job-" + uuid.NewString()
	c.jobs.Add(id, job{answer: c.answer(r.Query), ready: time.Now().Add(c.jobTime)})
	return struct {
		JobID  string `json:"job_id"`
		Status string `json:"status"`
	}{id, "accepted"}
}

type jobRequest struct {
	JobID string `json:"job_id"`
}

type jobStatus struct {
	OK     bool   `json:"ok"`
	Status string `json:"status"`
	Result struct {
		Response string `json:"response"`
	} `json:"result,omitzero"`
}

func (c *chatBot) status(r jobRequest) any {
	job, found := c.jobs.Get(r.JobID)
	if !found {
		return failed("not_found", ":not_found")
	}
	if time.Now().Before(job.ready) {
		return jobStatus{OK: true, Status: "processing"}
	}
	done := jobStatus{OK: true, Status: "completed"}
	done.Result.Response = job.answer
	return done
}

// answer names the most pressing of the tasks that the question is about, or of
// all tasks when it is about none.
func (c *chatBot) answer(question string) string {
	open := c.tasks.open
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
