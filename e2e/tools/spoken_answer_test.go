package tools_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// An answer is what must be true after a request. Unless it says otherwise, no task has changed.
type answer struct {
	outcome string // any, if empty

	listing bool
	titles  []string // of the tasks found
	ordered bool
	more    bool // other tasks may be found too
	total   int

	completed, created, due string
	repeat                  bool

	says, omits []string
}

func counts(total int) answer { return answer{outcome: "ok", listing: true, more: true, total: total} }

func finds(titles ...string) answer {
	return answer{outcome: "ok", listing: true, titles: titles, total: len(titles), says: titles}
}

func findsInOrder(titles ...string) answer {
	a := finds(titles...)
	a.ordered = true
	return a
}

func findsAtLeast(titles ...string) answer {
	a := finds(titles...)
	a.more, a.total = true, 0
	return a
}

func completes(title string) answer { return answer{outcome: "ok", completed: title}.saying(title) }

func creates(title, due string) answer {
	return answer{outcome: "ok", created: title, due: due}.saying(title)
}

func repeats(titles ...string) answer { return answer{outcome: "ok", repeat: true, says: titles} }

// offers completes nothing, and names the candidates with their ids.
func offers(titles ...string) answer {
	a := answer{}.omitting("Completed")
	for _, title := range titles {
		a = a.saying(title, id(title)[:8])
	}
	return a
}

func refused(phrases ...string) answer { return answer{outcome: "invalid_arguments", says: phrases} }

func (a answer) saying(phrases ...string) answer {
	a.says = slices.Concat(a.says, phrases)
	return a
}

func (a answer) omitting(phrases ...string) answer {
	a.omits = slices.Concat(a.omits, phrases)
	return a
}

// unspeakable matches what no text may hold: a whole UUID, or Bot Army's own notes and terms.
var unspeakable = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-|Verification|PUSHED_TO|Ref:|status: active|\{:|\s:[a-z_]+`)

func (a answer) checkResult(t *testing.T, got testbed.Result) {
	t.Helper()
	if a.outcome != "" && got.Outcome() != a.outcome || got.Data.Repeat != a.repeat {
		t.Errorf("the outcome is %s, with repeat %t", got.Outcome(), got.Data.Repeat)
	}
	for _, phrase := range a.says {
		if !strings.Contains(got.Text, phrase) {
			t.Errorf("the text lacks %q", phrase)
		}
	}
	for _, phrase := range slices.Concat(a.omits, unspeakable.FindAllString(got.Text, 1)) {
		if strings.Contains(got.Text, phrase) {
			t.Errorf("the text has %q", phrase)
		}
	}
	if !a.listing {
		return
	}
	found, want := titlesOf(got), slices.Clone(a.titles)
	if a.more {
		found = slices.DeleteFunc(found, func(title string) bool { return !slices.Contains(want, title) })
	}
	if !a.ordered {
		slices.Sort(found)
		slices.Sort(want)
	}
	if !slices.Equal(found, want) || got.Data.Total != a.total && (a.total > 0 || !a.more) {
		t.Errorf("found %q of %d, want %q of %d", found, got.Data.Total, want, a.total)
	}
}

func titlesOf(result testbed.Result) []string {
	var titles []string
	for _, task := range result.Data.Tasks {
		titles = append(titles, task.Title)
	}
	return titles
}

// checkTasks compares what Bot Army holds before and after the request.
func (a answer) checkTasks(t *testing.T, before, after []standin.Task) {
	t.Helper()
	var completed, created []string
	for _, task := range newlyCompleted(before, after) {
		completed = append(completed, task.Title)
	}
	for _, task := range after[len(before):] {
		created = append(created, task.Title)
		_, rest, _ := strings.Cut(task.Description, "Due: ")
		if due, _, _ := strings.Cut(rest, "\n"); due != a.due {
			t.Errorf("the new task is due %q, want %q", due, a.due)
		}
	}
	if strings.Join(completed, "\n") != a.completed || strings.Join(created, "\n") != a.created {
		t.Errorf("completed %q and created %q, want %q and %q", completed, created, a.completed, a.created)
	}
}

func newlyCompleted(before, after []standin.Task) []standin.Task {
	var tasks []standin.Task
	for i, was := range before {
		if after[i].CompletedAt != was.CompletedAt {
			tasks = append(tasks, after[i])
		}
	}
	return tasks
}
