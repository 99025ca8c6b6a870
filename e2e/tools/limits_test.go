package tools_test

import (
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestTheWriteLimitCountsOnlyACallersNewWrites(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask, Env: testbed.Env{"WRITE_LIMIT": "2"}, Callers: map[string]string{"other": "tools: all"}})
	rig.Call(create, `{}`).Want(t, invalid)
	rig.Call(create, `{"title":"One"}`).Want(t, "ok")
	rig.Call(complete, usualArguments[complete]).Want(t, "ok")

	rig.Call(create, `{"title":"One too many"}`).Want(t, "rate_limited", "WRITE_LIMIT", "Nothing was sent. Try again in ")
	rig.Call(complete, `{"title":"One"}`).Want(t, "rate_limited", "WRITE_LIMIT")
	wantHandled(t, rig, standin.SubjectCreate, 1)
	wantHandled(t, rig, standin.SubjectComplete, 1)
	rig.Call(list, `{}`).Want(t, "ok")
	rig.As("other").Call(create, `{"title":"Another"}`).Want(t, "ok")
}

func TestACancelledWriteIsLoggedAsUnknownAndAReadAsCancelled(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Absent: []string{standin.SubjectList, standin.SubjectSearch}}})
	for tool, outcome := range map[string]string{create: unknown, roll: "cancelled"} {
		rig.Army.Intercept(subjectOf[tool], standin.Drop)
		stream := rig.Client(testbed.Token).Connect()
		stream.Send(testbed.CallRequest(9, tool, usualArguments[tool]))
		rig.AwaitHandled(subjectOf[tool], 1)
		stream.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9}}`)
		rig.AwaitLog("call", "tool", tool, "outcome", outcome)
	}
}
