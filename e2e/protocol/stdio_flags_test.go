package protocol

import (
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// converse gives `aipi-bridge stdio` all its input at once, and returns its answers by id.
func converse(t *testing.T, broker *testbed.Broker, flags []string, requests ...string) map[string]testbed.Message {
	t.Helper()
	cmd := testbed.Command(t, "bridge", testbed.Env{"NATS_URL": broker.URL}, append([]string{"stdio"}, flags...)...)
	cmd.Stdin = strings.NewReader(strings.Join(requests, "\n"))
	out := testbed.Start(t, cmd).Wait()
	answers := map[string]testbed.Message{}
	for line := range strings.Lines(out.Stdout) {
		message := testbed.ParseMessage(t, line)
		answers[string(message.ID)] = message
	}
	if out.Code != 0 || len(answers) != len(requests) {
		t.Fatalf("exit %d, with %d answers to %d requests:\n%s", out.Code, len(answers), len(requests), out.Stdout)
	}
	return answers
}

func TestStdioFinishesItsCallsAtEndOfInput(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{NoBridge: true})
	rig.Army.Intercept(standin.SubjectCreate, standin.Delay(200*time.Millisecond))
	answers := converse(t, rig.Broker, nil,
		testbed.InitializeRequest(1, testbed.Revision),
		testbed.CallRequest(2, "gtd_task_create", `{"title":"Oil the gate"}`))
	if result := answers["2"].ToolResult(t); result.IsError || result.Data.TaskID != rig.Army.Tasks()[0].ID {
		t.Errorf("%+v", result)
	}
}

func TestStdioFlagsNarrowTheTools(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{NoBridge: true})
	for flags, want := range map[string]int{
		"--read-only":                                     4,
		"--tools random_roll,gtd_task_list":               2,
		"--read-only --tools random_roll,gtd_task_create": 1,
	} {
		answers := converse(t, rig.Broker, strings.Fields(flags),
			testbed.Request(1, "tools/list", `{}`),
			testbed.CallRequest(2, "gtd_task_create", `{"title":"Oil the gate"}`),
			testbed.CallRequest(3, "random_roll", `{"notation":"d6"}`))
		if listed := strings.Count(answers["1"].Raw, `"inputSchema"`); listed != want {
			t.Errorf("%s lists %d tools, want %d", flags, listed, want)
		}
		if refused := answers["2"].Error; refused == nil || refused.Code != -32602 || answers["3"].ToolResult(t).IsError {
			t.Errorf("%s: %s%s", flags, answers["2"].Raw, answers["3"].Raw)
		}
	}
	if len(rig.Army.Tasks()) != 0 {
		t.Error("a task was created")
	}
	testbed.Fails(t, "gtd_task_update", testbed.Env{"NATS_URL": rig.Broker.URL}, "stdio", "--tools", "gtd_task_update")
}

func TestStdioTextOnlyLeavesOutStructuredContent(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{NoBridge: true})
	for flags, structured := range map[string]bool{"": true, "--text-only": false} {
		answer := converse(t, rig.Broker, strings.Fields(flags),
			testbed.InitializeRequest(1, testbed.Revision), testbed.CallRequest(2, "random_roll", `{"notation":"d6"}`))["2"]
		if answer.ToolResult(t).IsError || strings.Contains(answer.Raw, "structuredContent") != structured {
			t.Errorf("%q: %s", flags, answer.Raw)
		}
	}
}
