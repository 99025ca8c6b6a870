package tools_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/access"
	"aipibridge/internal/standin"
)

func titled(titles ...string) standin.Options {
	var options standin.Options
	for i, title := range titles {
		options.Tasks = append(options.Tasks, standin.Task{ID: numberedID(i + 1), Title: title})
	}
	return options
}

func (r *rig) wantCompleted(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, task := range r.army.Tasks() {
		if task.Status == "completed" {
			got = append(got, task.Title)
		}
	}
	if sent := r.army.Handled(standin.SubjectComplete); !slices.Equal(got, want) || sent != len(want) {
		t.Fatalf("%d completes finished %q, want %q", sent, got, want)
	}
}

func TestAFinishedTaskIsNotCompletedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, titled("Done before", "Deleted"))
	r.army.SetStatus(numberedID(1), "done")
	r.army.SetStatus(numberedID(2), "deleted")
	c := r.caller()
	got := c.call(complete, `{"task_id":"`+numberedID(1)+`"}`).want(t, "ok", "Already completed: Done before")
	wantJSON(t, got.data, `{"task_id":"`+numberedID(1)+`","title":"Done before","already_completed":true}`)
	c.call(complete, `{"title":"done before"}`).want(t, notFound, "Already finished:\n- Done before (completed)")
	c.call(complete, `{"task_id":"00000002"}`).want(t, notFound, "deleted")
	r.wantCompleted(t)
}

func TestAnIDAndATitleMustAgree(t *testing.T) {
	t.Parallel()
	r := newRig(t, titled("Buy milk", "Buy bread"))
	c := r.caller()
	c.call(complete, `{"task_id":"00000001","title":"Buy bread"}`).want(t, ambiguous, "another title")
	c.call(complete, `{"task_id":"00000001","title":"milk"}`).want(t, "ok")
	r.wantCompleted(t, "Buy milk")
}

func TestOnlyAFullUUIDWorksWithoutALookUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, titled("Buy milk"))
	r.answer(list, ``)
	r.army.Intercept(standin.SubjectSearch, standin.Drop)
	r.caller(impatient).call(complete, `{"task_id":"00000001"}`).want(t, unavailable)
	r.caller(impatient).call(complete, `{"title":"Buy milk"}`).want(t, "bad_reply", "Nothing was changed.")
	r.caller().call(complete, `{"task_id":"`+numberedID(1)+`"}`).want(t, "ok", "Completed task 00000001")
	r.wantCompleted(t, "Buy milk")
}

func TestATaskBotThatForgetsAfterEachWriteStillCompletes(t *testing.T) {
	t.Parallel()
	options := titled("One", "Two")
	options.Conditions.OldTaskBot = true
	r := newRig(t, options)
	c := r.caller()
	c.call(complete, `{"task_id":"`+numberedID(1)+`"}`).want(t, "ok")
	c.call(complete, `{"task_id":"`+numberedID(2)+`"}`).want(t, "ok")
	r.wantCompleted(t, "One", "Two")
}

func TestASilentSearchLeavesTimeToCompleteByTitle(t *testing.T) {
	t.Parallel()
	r := newRig(t, titled("Buy milk"))
	r.army.Intercept(standin.SubjectSearch, standin.Drop)
	r.caller(func(l *access.Limits) { l.Timeout = 4 * time.Second }).call(complete, `{"title":"milk"}`).want(t, "ok")
	r.wantCompleted(t, "Buy milk")
}

// One task leaves ahead of the page boundary and one arrives behind it, so the total stays the same.
func TestTheExactTitleIsFoundWhereverPagesMeet(t *testing.T) {
	t.Parallel()
	for position := 17; position < 24; position++ {
		tasks := fillerTasks(60)
		tasks[59-position].Title, tasks[0].Title = "Errand", "Errand again"
		r := newRig(t, standin.Options{Tasks: tasks})
		r.answer(search, `{"ok":true,"data":{"tasks":[],"total_count":0}}`)
		var once sync.Once
		r.army.Intercept(standin.SubjectList, func(request *nats.Msg, reply []byte) {
			once.Do(func() {
				r.army.SetStatus(r.army.Tasks()[59].ID, "deleted")
				r.army.Add(standin.Task{Title: "Reopened", CreatedAt: "2020-01-01T00:00:00"})
			})
			standin.Deliver(request, reply)
		})
		r.caller().call(complete, `{"title":"errand"}`).want(t, "ok")
		r.wantCompleted(t, "Errand")
	}
}
