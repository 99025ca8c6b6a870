package backend

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"aipibridge/internal/standin"
)

const shortID = 8 // characters of an id in a result's text

// openTasks makes tasks with every field that a person uses, of about 700 bytes each in a reply.
func openTasks(count int, words Vocabulary) []standin.Task {
	tasks := make([]standin.Task, count)
	for i := range tasks {
		title := fmt.Sprint(words.text(i, 24), " ", i)
		tasks[i] = standin.Task{
			ID: uuidOf(title), Title: title, Description: words.text(i+3, 60), Status: "active",
			Priority: []string{"low", "high", "urgent"}[i%3], Context: "next", Labels: []string{"home", words[i%len(words)]},
			DueDate: time.Now().AddDate(0, 0, 30).Format(time.DateOnly),
		}
	}
	return tasks
}

func page(tasks []standin.Task, total, limit, offset int) []byte {
	var encoded [][]byte
	for _, task := range tasks {
		encoded = append(encoded, task.JSON())
	}
	return success(fmt.Sprintf(`{"tasks":[%s],"total_count":%d,"limit":%d,"offset":%d}`, bytes.Join(encoded, []byte(",")), total, limit, offset))
}

func hits(tasks ...standin.Task) []byte { return page(tasks, len(tasks), 50, 0) }

type pageRequest struct {
	Limit  int `json:"limit"`
	Offset int `json:"offset"`
}

// paged encodes each page once. A request without a limit gets all the tasks.
func paged(tasks []standin.Task) reply {
	pages := map[pageRequest][]byte{}
	return decoded(func(r pageRequest) []byte {
		if pages[r] == nil {
			limit, rest := cmp.Or(r.Limit, len(tasks)), tasks[min(r.Offset, len(tasks)):]
			pages[r] = page(rest[:min(limit, len(rest))], len(tasks), limit, r.Offset)
		}
		return pages[r]
	})
}

// showing expects the first of these tasks, up to the limit.
func showing(tasks []standin.Task, limit int) Expectation {
	want := Expectation{Fields: fields{Total: len(tasks)}}
	for _, t := range tasks[:min(limit, len(tasks))] {
		want.Fields.Tasks = append(want.Fields.Tasks, listedTask{t.ID, t.Title, t.Status, t.Priority, t.Context, t.Labels, t.DueDate})
		want.phrases = append(want.phrases, t.Title, t.Priority, t.Context, t.Labels[0], t.ID[:shortID])
	}
	return want
}

// List reads all of this many tasks.
func List(count int, words Vocabulary) *Job {
	tasks := openTasks(count, words)
	replies := map[string]reply{standin.SubjectList: paged(tasks)}
	job := steady("gtd_task_list", fmt.Sprintf(`{"limit":%d}`, count), showing(tasks, count), replies)
	job.raw = replies[standin.SubjectList]([]byte("{}"))
	return job
}

// Filter reads the first page of the urgent third of this many open tasks.
func Filter(open int, words Vocabulary) *Job {
	tasks := openTasks(open, words)
	urgent := slices.DeleteFunc(slices.Clone(tasks), func(t standin.Task) bool { return t.Priority != "urgent" })
	job := steady("gtd_task_list", `{"priority":"urgent"}`, showing(urgent, 20), map[string]reply{standin.SubjectList: paged(tasks)})
	job.Shared = true
	return job
}

// Search finds three among this many open tasks.
func Search(open int, words Vocabulary) *Job {
	tasks := openTasks(open, words)
	var found []standin.Task
	for i := range 3 {
		task := &tasks[i*open/3]
		task.Title = fmt.Sprint("saffron ", words[2], " ", i)
		found = append(found, *task)
	}
	return steady("gtd_task_search", fmt.Sprintf(`{"query":"%s saffron"}`, words[2]), showing(found, 20),
		map[string]reply{standin.SubjectList: paged(tasks), standin.SubjectSearch: always(hits(found...))})
}

type searchRequest struct {
	Query string `json:"query"`
}

func written(id string) Expectation { return Expectation{fields{TaskID: id}, []string{id[:shortID]}} }

// Create makes a task with a description of this many bytes, and a due date unless that is "".
func Create(size int, words Vocabulary, due string) *Job {
	others := fmt.Sprintf(`"description":%s,"priority":"high","labels":["home"]`, encode(words.text(0, size)))
	if due != "" {
		others += fmt.Sprintf(`,"due_date":%q`, due)
	}
	start := words.text(2, 24)
	title := func(n int64) string { return fmt.Sprint(start, " ", n) }
	return &Job{
		Tool:      "gtd_task_create",
		Arguments: func(n int64) []byte { return fmt.Appendf(nil, `{"title":"%s",%s}`, title(n), others) },
		// The id comes from the title, so an answer that belongs to another call is noticed.
		Want: func(n int64) Expectation { return written(uuidOf(title(n))) },
		replies: map[string]reply{standin.SubjectCreate: decoded(func(task standin.Task) []byte {
			task.ID, task.DueDate = uuidOf(task.Title), ""
			return success(fmt.Sprintf(`{"task_id":%q,"task":%s}`, task.ID, task.JSON()))
		})},
	}
}

// CompleteByID closes a task that a search for its id finds.
func CompleteByID() *Job {
	id := func(n int64) string { return uuidOf(fmt.Sprint(n)) }
	return &Job{
		Tool:      "gtd_task_complete",
		Arguments: func(n int64) []byte { return fmt.Appendf(nil, `{"task_id":%q}`, id(n)) },
		Want:      func(n int64) Expectation { return written(id(n)) },
		replies: map[string]reply{
			standin.SubjectComplete: always(success("{}")),
			standin.SubjectSearch:   decoded(func(r searchRequest) []byte { return hits(standin.Task{ID: r.Query, Title: "Oil the gate"}) }),
		},
	}
}

// CompleteByTitle closes one task among this many others. Each call has a task of
// its own, which only the search returns, so that the list's pages never change.
func CompleteByTitle(open int, words Vocabulary) *Job {
	title := func(number string) string { return words[0] + " " + words[2] + " " + number }
	return &Job{
		Tool:      "gtd_task_complete",
		Arguments: func(n int64) []byte { return fmt.Appendf(nil, `{"title":"%s"}`, title(fmt.Sprint(n))) },
		Want:      func(n int64) Expectation { return written(uuidOf(fmt.Sprint(n))) },
		replies: map[string]reply{
			standin.SubjectComplete: always(success("{}")),
			standin.SubjectList:     paged(openTasks(open, words)),
			// The bridge searches for the longest word, which is the call's number.
			standin.SubjectSearch: decoded(func(r searchRequest) []byte { return hits(standin.Task{ID: uuidOf(r.Query), Title: title(r.Query)}) }),
		},
	}
}
