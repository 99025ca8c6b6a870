package troubleshooting

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestCallTakesTheBaseURLOrEitherEndpoint(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask()})
	for _, url := range []string{rig.URL, rig.Addr, rig.URL + "/sse/", rig.URL + "/mcp"} {
		testbed.Contains(t, testbed.Succeeds(t, withToken, "call", url, "gtd_task_list", "limit=1"), seededTitle)
	}
	testbed.Eventually(t, "three calls are logged over SSE and one over /mcp", func() bool {
		return len(rig.Log("call", "transport", "sse")) == 3 && len(rig.Log("call", "transport", "mcp")) == 1
	})
}

func TestCallPassesArgumentsAsTyped(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask()})
	const title = `Buy "nails", 2×4 & glue = --all`
	out := testbed.Succeeds(t, testbed.Env{"TOKEN_FILE": testbed.TempFile(t, testbed.Token+"\n")},
		"call", rig.URL, "gtd_task_create", "title="+title, "labels=home", "labels=diy", "--json")
	task := rig.Army.Tasks()[1]
	if task.Title != title || !slices.Equal(task.Labels, []string{"home", "diy"}) {
		t.Errorf("stored %+v", task)
	}
	if result := (testbed.Message{Result: []byte(out)}).ToolResult(t); result.Data.TaskID != task.ID {
		t.Errorf("--json printed %s", out)
	}
}

func TestCallFailsWithTheReason(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask()})
	for _, url := range []string{rig.URL + "/sse", rig.URL + "/mcp"} {
		testbed.Fails(t, "invalid_arguments", withToken, "call", url, "random_roll", "notation=soon")
		testbed.Fails(t, "not_found", withToken, "call", url, "gtd_task_complete", "task_id=11111111")
		testbed.Contains(t, testbed.Fails(t, "unknown_tool", withToken, "call", url, "gtd_task_update").Stderr, "gtd_task_create")
		testbed.Fails(t, "no_token", nil, "call", url, "gtd_task_list")
		testbed.Fails(t, "wrong_token", testbed.Env{"TOKEN": testbed.Token + "x"}, "call", url, "gtd_task_list")
	}
	testbed.Contains(t, testbed.Fails(t, "invalid_arguments", withToken, "call", "--json", rig.URL, "random_roll").Stdout, `"isError":true`)
	testbed.Fails(t, "name=value", withToken, "call", rig.URL, "gtd_task_create", "title=Oil", "the", "gate")
	testbed.Fails(t, "invalid_arguments", withToken, "call", rig.URL, "gtd_task_create", "title=One", "title=Two")
	if n := rig.Army.Handled(standin.SubjectCreate); n != 0 {
		t.Errorf("%d tasks were created from bad arguments", n)
	}
}

func TestCallReadsAResultAboveTheSSELibrarysLimit(t *testing.T) {
	t.Parallel()
	tasks := make([]standin.Task, 300)
	for i := range tasks {
		tasks[i].Title = fmt.Sprint(strings.Repeat("long ", 30), i)
	}
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: tasks}, Env: testbed.Env{"MAX_RESULT_BYTES": "262144"}})
	out := testbed.Succeeds(t, withToken, "call", rig.URL, "gtd_task_list", "limit=300", "--json")
	if result := (testbed.Message{Result: []byte(out)}).ToolResult(t); len(out) < 1<<16 || len(result.Data.Tasks) != len(tasks) {
		t.Errorf("%d tasks in %d bytes", len(result.Data.Tasks), len(out))
	}
}

func TestBotArmysTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask()})
	rig.Army.Intercept(standin.SubjectChat, standin.Replace(`{"ok":true,"data":{"response":"a\u001b[2Jb\u009b2Jc\rd\u202ee\u0007"}}`))
	for _, format := range []string{"--json=false", "--json"} {
		testbed.Omits(t, testbed.Succeeds(t, withToken, "call", rig.URL, "bridge_chat", "query=hello", format), "\x1b", "\u009b", "\r", "\u202e", "\a")
	}
}

func TestCallNeverRepeatsAWriteWhoseAnswerIsLost(t *testing.T) {
	t.Parallel()
	for _, endpoint := range []string{"/sse", "/mcp"} {
		rig := testbed.StartRig(t, testbed.Options{Army: oneTask()})
		link := testbed.StartProxy(t, rig.Addr)
		rig.Army.Intercept(standin.SubjectCreate, func(request *nats.Msg, reply []byte) {
			link.Cut()
			link.Restore()
			standin.Deliver(request, reply)
		})
		testbed.Fails(t, "may have taken effect", withToken, "call", link.Addr+endpoint, "gtd_task_create", "title=Once")
		rig.Stop()
		if calls := rig.Log("call"); len(calls) != 1 {
			t.Errorf("%s: the bridge saw %v", endpoint, calls)
		}
	}
}
