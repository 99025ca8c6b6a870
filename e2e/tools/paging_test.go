package tools_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"aipibridge/internal/standin"
)

type storedTask struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Status      string   `json:"status"`
	Priority    string   `json:"priority"`
	Context     string   `json:"context"`
	Labels      []string `json:"labels"`
	DueDate     string   `json:"due_date"`
}

type taskPage struct {
	Tasks      []storedTask `json:"tasks"`
	NextOffset int          `json:"next_offset"`
	Incomplete bool         `json:"may_be_incomplete"`
}

func numberedTasks(count int) []storedTask {
	tasks := make([]storedTask, count)
	for i := range tasks {
		tasks[i] = storedTask{ID: numbered(i), Title: fmt.Sprint("Task ", i)}
	}
	return tasks
}

// A pager is one of the ways in which responders page.
type pager struct {
	ownLimit      int // in place of the limit that was asked for
	ignoresOffset bool
	noTotal       bool
	noEcho        bool
}

func (p pager) serve(tasks []storedTask) standin.Interceptor {
	return func(request *nats.Msg, _ []byte) {
		var data struct {
			Tasks  []storedTask `json:"tasks"`
			Total  *int         `json:"total_count,omitzero"`
			Limit  *int         `json:"limit,omitzero"`
			Offset *int         `json:"offset,omitzero"`
		}
		if json.Unmarshal(request.Data, &data) != nil {
			return
		}
		if p.ownLimit > 0 {
			*data.Limit = p.ownLimit
		}
		if p.ignoresOffset {
			*data.Offset = 0
		}
		data.Tasks = tasks[min(*data.Offset, len(tasks)):min(*data.Offset+*data.Limit, len(tasks))]
		if !p.noTotal {
			data.Total = new(len(tasks))
		}
		if p.noEcho {
			data.Limit, data.Offset = nil, nil
		}
		standin.Deliver(request, []byte(`{"ok":true,"data":`+encode(data)+`}`))
	}
}

func TestPaging(t *testing.T) {
	t.Parallel()
	lite := pager{ownLimit: 8, ignoresOffset: true}
	rig := startWithCallers(t, standin.Options{})
	for _, row := range []struct {
		name                  string
		pager                 pager
		stored, limit, offset int
		heading               string
		next                  int
		incomplete            bool
	}{
		{"first page", pager{}, 12, 5, 0, "Tasks 1 to 5 of 12:", 5, false},
		{"last page", pager{}, 12, 5, 10, "Tasks 11 to 12 of 12:", 0, false},
		{"full last page", pager{}, 10, 5, 5, "Tasks 6 to 10 of 10:", 0, false},
		{"past the end", pager{}, 10, 5, 30, "No tasks from offset 30 on.", 0, false},
		{"no total, full page", pager{noTotal: true}, 10, 5, 5, "Tasks 6 to 10:", 10, false},
		{"no total, short page", pager{noTotal: true}, 9, 5, 5, "Tasks 6 to 9:", 0, false},
		{"a lower limit of its own", pager{ownLimit: 3, noTotal: true}, 9, 5, 0, "Tasks 1 to 5:", 5, false},
		{"offset not confirmed", pager{noEcho: true}, 12, 5, 5, "Tasks 6 to 10 of 12:", 10, true},
		{"ignored, first page", lite, 12, 3, 0, "Tasks 1 to 3 of 12:", 3, false},
		{"ignored, cut out locally", lite, 12, 3, 3, "Tasks 4 to 6 of 12:", 6, false},
		{"ignored, end of the reply", lite, 12, 3, 6, "Tasks 7 to 8 of 12:", 0, true},
		{"ignored, past the reply", lite, 12, 3, 9, "No tasks from offset 9 on.", 0, true},
		{"ignored, all in the reply", lite, 7, 3, 6, "Tasks 7 to 7 of 7:", 0, false},
		{"ignored in silence", pager{ownLimit: 8, ignoresOffset: true, noEcho: true}, 7, 3, 3, "Tasks 4 to 6 of 7:", 6, false},
	} {
		t.Run(row.name, func(t *testing.T) {
			rig.Army.Intercept(standin.SubjectList, row.pager.serve(numberedTasks(row.stored)))
			got := rig.caller().Call(list, pageArguments(list, row.limit, row.offset)).Want(t, "ok", row.heading)
			shown := decode[taskPage](t, got.data)
			if shown.NextOffset != row.next || nextOffset(got.Text) != row.next ||
				shown.Incomplete != row.incomplete || strings.Contains(got.Text, "may be incomplete") != row.incomplete ||
				len(shown.Tasks) > 0 && shown.Tasks[0].ID != numbered(row.offset) {
				t.Fatalf("want %+v, got %v", row, got)
			}
		})
	}
}

func pageArguments(tool string, limit, offset int) string {
	if tool == search {
		return fmt.Sprintf(`{"query":"*","limit":%d,"offset":%d}`, limit, offset)
	}
	return fmt.Sprintf(`{"limit":%d,"offset":%d}`, limit, offset)
}

// nextOffset reads the text, which is all that older clients get.
func nextOffset(text string) (offset int) {
	_, rest, _ := strings.Cut(text, "\nFor more, repeat the call with offset ")
	_, _ = fmt.Sscanf(rest, "%d.", &offset) // 0 when there is none
	return offset
}

func TestNoTaskIsSkippedHoweverTheListMoves(t *testing.T) {
	t.Parallel()
	const staying = 300
	random := rand.New(rand.NewPCG(1, 2))
	tasks := make([]standin.Task, 3*staying)
	var leaving []string
	for i := range tasks {
		tasks[i] = standin.Task{ID: numbered(i), Title: "Task"}
		if i%3 == 0 {
			tasks[i].Priority = "high"
		} else {
			leaving = append(leaving, tasks[i].ID)
		}
	}
	random.Shuffle(len(leaving), func(i, j int) { leaving[i], leaving[j] = leaving[j], leaving[i] })
	rig := startWithCallers(t, standin.Options{Tasks: tasks})
	rig.Army.Intercept(standin.SubjectList, func(request *nats.Msg, reply []byte) {
		for range min(random.IntN(12), len(leaving)) {
			rig.Army.SetStatus(leaving[0], "completed")
			leaving = leaving[1:]
		}
		rig.Army.Add(make([]standin.Task, random.IntN(8))...)
		standin.Deliver(request, reply)
	})
	for range 4 {
		got := rig.caller().Call(list, `{"priority":"high"}`).Want(t, "ok", fmt.Sprintf("of %d:", staying))
		if strings.Contains(got.Text, "incomplete") {
			t.Fatal(got.Text)
		}
	}
}
func TestAListThatCannotBeReadToItsEndSaysSo(t *testing.T) {
	t.Parallel()
	afterFirstPage := func(later standin.Interceptor) standin.Interceptor {
		return func(request *nats.Msg, reply []byte) {
			if strings.Contains(string(request.Data), `"offset":0`) {
				standin.Deliver(request, reply)
			} else {
				later(request, reply)
			}
		}
	}
	var turn atomic.Int64
	for cause, responder := range map[string]standin.Interceptor{
		"did not answer in time": afterFirstPage(standin.Drop),
		"malformed":              afterFirstPage(standin.Replace("")),
		"ignored the paging":     pager{ignoresOffset: true}.serve(numberedTasks(90)),
		"newest 10,000":          pager{}.serve(numberedTasks(10_001)),
		"order changed": func(request *nats.Msg, reply []byte) {
			tasks := numberedTasks(90)
			shift := int(turn.Add(1) % 2 * 40)
			pager{}.serve(slices.Concat(tasks[shift:], tasks[:shift]))(request, reply)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			rig := startWithCallers(t, standin.Options{Tasks: fillerTasks(90)})
			rig.Army.Intercept(standin.SubjectList, responder)
			c := rig.caller()
			if strings.HasSuffix(cause, "in time") {
				c = rig.impatient()
			}
			c.Call(list, `{"priority":"urgent"}`).Want(t, "ok", cause).wantCaveat(t, true)
			if got := c.Call(complete, `{"title":"Task 3"}`); got.Outcome() == "ok" || rig.Army.Handled(standin.SubjectComplete) > 0 {
				t.Fatalf("a task was completed: %v", got)
			}
		})
	}
}
