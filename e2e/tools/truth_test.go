// Package tools_test calls the built bridge's tools in front of a Bot Army that
// refuses, degrades, lags and breaks as the real one does.
//
// The spoken_ files hold spoken requests, each with the one call that a model would
// make and the right answer. Those requests, calls and answers are model-labelled.
package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	chat     = "bridge_chat"
	list     = "gtd_task_list"
	create   = "gtd_task_create"
	complete = "gtd_task_complete"
	search   = "gtd_task_search"
	docs     = "internal_docs_query"

	taskID = "7f3c2a10-5b1e-4c6d-9a42-0c1d2e3f4a5b"
)

var oneTask = standin.Options{Tasks: []standin.Task{{ID: taskID, Title: "Oil the gate"}}}

func wantHandled(t *testing.T, rig *testbed.Rig, subject string, want int) {
	t.Helper()
	if got := rig.Army.Handled(subject); got != want {
		t.Fatalf("Bot Army handled %d on %s, want %d", got, subject, want)
	}
}

func TestAWriteThatAStandbyRefusesHappensOnceAndSucceeds(t *testing.T) {
	t.Parallel()
	for _, standby := range []standin.Standby{standin.StandbyFirstAnswer, standin.StandbyBothAnswers} {
		t.Run(fmt.Sprint(standby), func(t *testing.T) {
			t.Parallel()
			rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Conditions: standin.Conditions{Standby: standby}}, Unlimited: true})
			for i := range 3 * 20 {
				rig.Call(create, fmt.Sprintf(`{"title":"Task %d"}`, i/3)).Want(t, "ok")
			}
			for range 3 {
				rig.Call(complete, `{"title":"Task 7"}`).Want(t, "ok", "Completed: Task 7")
			}
			wantHandled(t, rig, standin.SubjectCreate, 20)
			wantHandled(t, rig, standin.SubjectComplete, 1)
		})
	}
}

func TestAReadWaitsForTheLeader(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask})
	rig.Army.Intercept(standin.SubjectList, func(request *nats.Msg, reply []byte) {
		standin.Deliver(request, []byte(`{"ok":false,"error":":not_leader","code":"list_failed"}`))
		standin.Deliver(request, reply)
	})
	rig.Call(list, `{}`).Want(t, "ok", "Oil the gate")
}

func TestADegradedSearchIsFilteredAndNeverABareNone(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask})
	for i := range 100 {
		rig.Army.Add(standin.Task{Title: fmt.Sprint("Filler ", i)})
	}
	rig.Army.OpenBreaker(standin.SubjectSearch)
	rig.Call(search, `{"query":"gate"}`).Want(t, "ok", "1 task:\n- Oil the gate")
	rig.Call(search, `{"query":"filler","status":"active","context":"next"}`).Want(t, "ok", "No tasks match.", "may be incomplete")
}

func TestNothingThatACallerCanSendOverflowsAReply(t *testing.T) {
	t.Parallel()
	for _, character := range []string{"a", "門", "🔑"} {
		t.Run(character, func(t *testing.T) {
			t.Parallel()
			rig := testbed.StartRig(t, testbed.Options{Army: oneTask, Unlimited: true, Env: testbed.Env{"MAX_RESULT_BYTES": "262144"}})
			rig.Call(list, `{}`).Want(t, "ok")
			rig.Call(create, `{"title":"T","description":"`+strings.Repeat(character, 4001)+`"}`).Want(t, "invalid_arguments", "4000")
			for i := range 130 {
				rig.Call(create, fmt.Sprintf(`{"title":"Heavy %d","description":%q}`, i, strings.Repeat(character, 4000))).Want(t, "ok")
			}
			rig.Call(list, `{"limit":500}`).Want(t, "ok", "131 tasks:")
			rig.Call(search, `{"query":"heavy"}`).Want(t, "ok", "of 130:")
			rig.Call(search, `{"query":"*"}`).Want(t, "ok", "of 131:")
			rig.Call(complete, `{"title":"heavy"}`).Want(t, "not_found", "- Heavy")
			if largest := rig.Army.TotalTraffic().LargestReply; largest > maxPayload/2 {
				t.Errorf("tasks full of %s made a reply of %d bytes", character, largest)
			}
		})
	}
}

func TestAListAsksForNoMoreThanItCanShow(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	for i := range 600 {
		rig.Army.Add(standin.Task{Title: fmt.Sprint("Task ", i), Description: strings.Repeat("word ", 340)})
	}
	rig.Call(list, `{}`).Want(t, "ok", "Tasks 1 to 20 of 600:")
	wantHandled(t, rig, standin.SubjectList, 1)
	rig.Army.ResetTraffic()
	rig.Call(list, `{"limit":500}`).Want(t, "ok", "of 600:", "For more")
	if traffic := rig.Army.TotalTraffic(); traffic.Requests > 2 || traffic.LargestReply > 1<<18 {
		t.Fatalf("%+v", traffic)
	}
}

func TestTheTestCommandLabel(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	for title, outcome := range map[string]string{
		"Find the fastest command: rsync or scp": "ok", "Dog obedience test. Command: sit": "ok",
		"Test commands: x": "invalid_arguments", "Test command (bash): x": "invalid_arguments", "<h2>Test command</h2><pre>x</pre>": "invalid_arguments",
	} {
		rig.Call(create, fmt.Sprintf(`{"title":%q}`, title)).Want(t, outcome)
	}
}

func TestAnOpenBreakerSaysHowLongToWait(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Conditions: standin.Conditions{UpstreamError: "{:circuit_open, 29236}"}}})
	rig.Call(list, `{}`).Want(t, "unavailable", "Try again in 30s.")
	rig.Call(create, `{"title":"T"}`).Want(t, "unavailable", "Try again in 30s.")
}

func TestAPageThatOverflowedIsAskedForInParts(t *testing.T) {
	t.Parallel()
	for _, newer := range []int{0, 90} {
		tasks := make([]standin.Task, 30+newer)
		for i := range tasks {
			if tasks[i].Title = fmt.Sprint("Task ", i); i < 30 { // from another tool, or an earlier release
				tasks[i].Description = strings.Repeat("word ", 11_000)
			}
		}
		rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: tasks}})
		all := `{"priority":"normal"}`
		if got := rig.Call(list, all); got.Data.Total == len(tasks) {
			t.Fatalf("no page overflowed: %s", got.Text)
		}
		rig.Army.CloseBreakers()
		rig.Army.ResetTraffic()
		for range 2 {
			rig.Call(list, all).Want(t, "ok", fmt.Sprintf("of %d:", len(tasks)))
			rig.Call(list, `{}`).Want(t, "ok", "Tasks 1 to 20")
		}
	}
}

func TestAListIsOneRequestAgainSoonAfterATimeout(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: make([]standin.Task, 60), Conditions: standin.Conditions{TimesOut: true}}})
	for range 3 {
		rig.Call(list, `{}`).Want(t, "timeout")
	}
	rig.Army.Set(standin.Conditions{})
	rig.Call(list, `{}`).Want(t, "ok")
	before := rig.Army.Handled(standin.SubjectList)
	rig.Call(list, `{}`).Want(t, "ok")
	wantHandled(t, rig, standin.SubjectList, before+1)
}
