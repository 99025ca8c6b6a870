package tools_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"pgregory.net/rapid"

	"aipibridge/internal/standin"
)

type task struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Status      string   `json:"status"`
	Priority    string   `json:"priority"`
	Context     string   `json:"context"`
	Labels      []string `json:"labels"`
	DueDate     string   `json:"due_date"`
}

type page struct {
	Tasks      []task `json:"tasks"`
	NextOffset int    `json:"next_offset"`
	Incomplete bool   `json:"may_be_incomplete"`
}

func numberedID(n int) string { return fmt.Sprintf("%08d-5b1e-4c6d-9a42-0c1d2e3f4a5b", n) }

func numberedTasks(count int) []task {
	tasks := make([]task, count)
	for i := range tasks {
		tasks[i] = task{ID: numberedID(i), Title: fmt.Sprint("Task ", i)}
	}
	return tasks
}

func ids(tasks []task) (ids []string) {
	for _, t := range tasks {
		ids = append(ids, t.ID)
	}
	return ids
}

// A pager is one of the ways in which responders page.
type pager struct {
	ownLimit      int // in place of the limit that was asked for
	ignoresOffset bool
	noTotal       bool
	noEcho        bool
}

func (p pager) serve(tasks []task) standin.Interceptor {
	return func(request *nats.Msg, _ []byte) {
		var data struct {
			Tasks  []task `json:"tasks"`
			Total  *int   `json:"total_count,omitzero"`
			Limit  *int   `json:"limit,omitzero"`
			Offset *int   `json:"offset,omitzero"`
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
	r := newRig(t, standin.Options{})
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
			r.army.Intercept(standin.SubjectList, row.pager.serve(numberedTasks(row.stored)))
			got := r.caller().call(list, pageArguments(list, row.limit, row.offset)).want(t, "ok", row.heading)
			shown := decode[page](t, got.data)
			if shown.NextOffset != row.next || nextOffset(got.text) != row.next ||
				shown.Incomplete != row.incomplete || strings.Contains(got.text, "may be incomplete") != row.incomplete ||
				len(shown.Tasks) > 0 && shown.Tasks[0].ID != numberedID(row.offset) {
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

func TestFollowingTheOffsetLosesNoTaskWhateverTheSizeLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	rapid.Check(t, func(t *rapid.T) {
		stored := numberedTasks(rapid.IntRange(0, 12).Draw(t, "tasks"))
		for i := range stored {
			short := rapid.OneOf(rapid.Just("active"), bulkyText(300))
			stored[i] = task{
				ID: stored[i].ID, Title: bulkyText(255).Draw(t, "title"), Description: bulkyText(400).Draw(t, "description"),
				Status: short.Draw(t, "status"), Priority: short.Draw(t, "priority"), Context: short.Draw(t, "context"),
				DueDate: "2027-03-01", Labels: rapid.SliceOfN(short, 0, 5).Draw(t, "labels"),
			}
		}
		responder := pager{
			ownLimit: rapid.SampledFrom([]int{0, 0, 4, 50}).Draw(t, "own limit"), ignoresOffset: rapid.Bool().Draw(t, "ignores offset"),
			noTotal: rapid.Bool().Draw(t, "no total"),
		}
		tool, limit := rapid.SampledFrom([]string{list, search}).Draw(t, "tool"), rapid.IntRange(1, 15).Draw(t, "limit")
		r.army.Intercept(standin.SubjectList, responder.serve(stored))
		c := drawCaller(t, r)

		var seen []string
		for offset := 0; ; {
			got := c.callWithinLimit(t, tool, pageArguments(tool, limit, offset)).want(t, "ok")
			var listed []string
			for line := range strings.SplitSeq(got.text, "\n") {
				if strings.HasPrefix(line, "- ") {
					listed = append(listed, line[len(line)-8:]+numberedID(0)[8:])
				}
			}
			if len(listed) > limit || got.data != nil && !slices.Equal(ids(decode[page](t, got.data).Tasks), listed) {
				t.Fatalf("at offset %d: %v", offset, got)
			}
			seen = append(seen, listed...)
			if offset = nextOffset(got.text); offset > 0 {
				if offset != len(seen) || listed == nil {
					t.Fatalf("after %d tasks: %v", len(seen), got)
				}
				continue
			}
			reachable := stored
			if responder.ignoresOffset && strings.Contains(got.text, "may be incomplete") {
				reachable = stored[:min(len(stored), max(len(seen), responder.ownLimit))]
			}
			if !slices.Equal(seen, ids(reachable)) {
				t.Fatalf("saw %d of %d tasks, the last in %v", len(seen), len(stored), got)
			}
			return
		}
	})
}

func TestNoTaskIsSkippedHoweverTheListMoves(t *testing.T) {
	t.Parallel()
	const staying = 600
	random := rand.New(rand.NewPCG(1, 2))
	tasks := make([]standin.Task, 3*staying)
	var leaving []string
	for i := range tasks {
		tasks[i] = standin.Task{ID: numberedID(i), Title: "Task"}
		if i%3 == 0 {
			tasks[i].Priority = "high"
		} else {
			leaving = append(leaving, tasks[i].ID)
		}
	}
	random.Shuffle(len(leaving), func(i, j int) { leaving[i], leaving[j] = leaving[j], leaving[i] })
	r := newRig(t, standin.Options{Tasks: tasks})
	r.army.Intercept(standin.SubjectList, func(request *nats.Msg, reply []byte) {
		for range min(random.IntN(12), len(leaving)) {
			r.army.SetStatus(leaving[0], "completed")
			leaving = leaving[1:]
		}
		r.army.Add(make([]standin.Task, random.IntN(8))...)
		standin.Deliver(request, reply)
	})
	for range 20 {
		got := r.caller().call(list, `{"priority":"high"}`).want(t, "ok", fmt.Sprintf("of %d:", staying))
		if strings.Contains(got.text, "incomplete") {
			t.Fatal(got.text)
		}
	}
}
