package tools_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func titled(titles ...string) standin.Options {
	var options standin.Options
	for i, title := range titles {
		options.Tasks = append(options.Tasks, standin.Task{ID: numbered(i + 1), Title: title})
	}
	return options
}

func (rig *callersRig) wantCompleted(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, task := range rig.Army.Tasks() {
		if task.Status == "completed" {
			got = append(got, task.Title)
		}
	}
	if sent := rig.Army.Handled(standin.SubjectComplete); !slices.Equal(got, want) || sent != len(want) {
		t.Fatalf("%d completes finished %q, want %q", sent, got, want)
	}
}

func TestAFinishedTaskIsNotCompletedAgain(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, titled("Done before", "Deleted"))
	rig.Army.SetStatus(numbered(1), "done")
	rig.Army.SetStatus(numbered(2), "deleted")
	c := rig.caller()
	got := c.Call(complete, `{"task_id":"`+numbered(1)+`"}`).Want(t, "ok", "Already completed: Done before")
	wantJSON(t, got.data, `{"task_id":"`+numbered(1)+`","title":"Done before","already_completed":true}`)
	c.Call(complete, `{"title":"done before"}`).Want(t, notFound, "Already finished:\n- Done before (completed)")
	c.Call(complete, `{"task_id":"00000002"}`).Want(t, notFound, "deleted")
	rig.wantCompleted(t)
}

func TestAnIDAndATitleMustAgree(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, titled("Buy milk", "Buy bread"))
	c := rig.caller()
	c.Call(complete, `{"task_id":"00000001","title":"Buy bread"}`).Want(t, ambiguous, "another title")
	c.Call(complete, `{"task_id":"00000001","title":"milk"}`).Want(t, "ok")
	rig.wantCompleted(t, "Buy milk")
}

func TestOnlyAFullUUIDWorksWithoutALookUp(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, titled("Buy milk"))
	rig.answer(list, ``)
	rig.Army.Intercept(standin.SubjectSearch, standin.Drop)
	rig.impatient().Call(complete, `{"task_id":"00000001"}`).Want(t, unavailable)
	rig.impatient().Call(complete, `{"title":"Buy milk"}`).Want(t, "bad_reply", "Nothing was changed.")
	rig.caller().Call(complete, `{"task_id":"`+numbered(1)+`"}`).Want(t, "ok", "Completed task 00000001")
	rig.wantCompleted(t, "Buy milk")
}

func TestATaskBotThatForgetsAfterEachWriteStillCompletes(t *testing.T) {
	t.Parallel()
	options := titled("One", "Two")
	options.Conditions.OldTaskBot = true
	rig := startWithCallers(t, options)
	c := rig.caller()
	c.Call(complete, `{"task_id":"`+numbered(1)+`"}`).Want(t, "ok")
	c.Call(complete, `{"task_id":"`+numbered(2)+`"}`).Want(t, "ok")
	rig.wantCompleted(t, "One", "Two")
}

func TestASilentSearchLeavesTimeToCompleteByTitle(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: titled("Buy milk"), Env: testbed.Env{"TIMEOUT": "4s"}})
	rig.Army.Intercept(standin.SubjectSearch, standin.Drop)
	rig.Call(complete, `{"title":"milk"}`).Want(t, "ok", "Completed: Buy milk")
}

// One task leaves ahead of the page boundary and one arrives behind it, so the total stays the same.
func TestTheExactTitleIsFoundWhereverPagesMeet(t *testing.T) {
	t.Parallel()
	for _, position := range []int{19, 20, 21} {
		tasks := fillerTasks(60)
		tasks[59-position].Title, tasks[0].Title = "Errand", "Errand again"
		rig := startWithCallers(t, standin.Options{Tasks: tasks})
		rig.answer(search, `{"ok":true,"data":{"tasks":[],"total_count":0}}`)
		var once sync.Once
		rig.Army.Intercept(standin.SubjectList, func(request *nats.Msg, reply []byte) {
			once.Do(func() {
				rig.Army.SetStatus(rig.Army.Tasks()[59].ID, "deleted")
				rig.Army.Add(standin.Task{Title: "Reopened", CreatedAt: "2020-01-01T00:00:00"})
			})
			standin.Deliver(request, reply)
		})
		rig.caller().Call(complete, `{"title":"errand"}`).Want(t, "ok")
		rig.wantCompleted(t, "Errand")
	}
}
