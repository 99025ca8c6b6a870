package tools_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// stall has Bot Army work on its next list until it is released, while all else queues up behind.
func stall(rig *testbed.Rig) (release func()) {
	released := make(chan struct{})
	rig.Army.Intercept(standin.SubjectList, func(request *nats.Msg, reply []byte) {
		<-released
		standin.Deliver(request, reply)
	})
	release = sync.OnceFunc(func() { close(released) })
	rig.T.Cleanup(release)
	return release
}

const outstanding = "aipi_bridge_bot_army_requests_outstanding"

func TestACallerThatFloodsAndHangsUpCannotSwampBotArmy(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Unlimited: true, Callers: map[string]string{"flood": "tools: all, timeout: " + briefTimeout, "other": "tools: all, timeout: " + briefTimeout}})
	release := stall(rig)
	hangUp(t, rig, testbed.TokenOf("flood"), list, `{}`, func() { rig.AwaitHandled(standin.SubjectList, 1) })
	var flood sync.WaitGroup
	for range 60 {
		flood.Go(func() { _, _ = rig.As("flood").Try("POST", "/mcp", testbed.CallRequest(1, list, `{}`)) })
	}
	flood.Wait() // no call is in flight now, but Bot Army still has their requests
	rig.As("flood").Call(list, `{}`).Want(t, "rate_limited", "Try again in ")

	rig.As("other").Call(create, `{"title":"Oil the gate"}`).Want(t, "outcome_unknown")
	release()
	testbed.Eventually(t, "the create is settled", func() bool { return rig.As("other").Call(create, `{"title":"Oil the gate"}`).Outcome() == "ok" })
	wantHandled(t, rig, standin.SubjectCreate, 1)
	if sent := rig.Army.Handled(standin.SubjectList); sent > 16 {
		t.Fatalf("%d lists reached Bot Army", sent)
	}
	rig.Call(list, `{}`).Want(t, "ok", "Oil the gate")
}

func TestAllCallersTogetherAreBoundedAndAWriteFindsRoom(t *testing.T) {
	t.Parallel()
	callers := map[string]string{}
	for i := range 150 {
		callers[fmt.Sprint("caller", i)] = "tools: all, timeout: " + briefTimeout
	}
	rig := testbed.StartRig(t, testbed.Options{Callers: callers})
	release := stall(rig)
	var wait sync.WaitGroup
	for name := range callers {
		wait.Go(func() { _, _ = rig.As(name).Try("POST", "/mcp", testbed.CallRequest(1, list, `{}`)) })
	}
	wait.Wait()
	if refused := rig.Metric("aipi_bridge_tool_calls_total", "outcome", "rate_limited"); refused == 0 || rig.Metric(outstanding) > 96 {
		t.Fatalf("%v calls were refused, and %v are outstanding", refused, rig.Metric(outstanding))
	}
	before := rig.Metric(outstanding)
	stream := rig.Client(testbed.Token).Connect()
	stream.Send(testbed.CallRequest(9, create, `{"title":"Oil the gate"}`))
	rig.AwaitMetric(before+1, outstanding)
	release()
	stream.Next().ToolResult(t).Want(t, "ok")
}

func TestRepliesThatWereLostForGoodAreGivenUp(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"MAX_CALLS": "2"}, Callers: map[string]string{"brief": "tools: all, timeout: " + briefTimeout}})
	rig.Army.Intercept(standin.SubjectList, standin.Drop)
	rig.As("brief").Call(list, `{}`).Want(t, "timeout")
	rig.As("brief").Call(list, `{}`).Want(t, "timeout")
	rig.As("brief").Call(list, `{}`).Want(t, "rate_limited")
	rig.AwaitHandled(standin.SubjectList, 2)
	rig.Army.Intercept(standin.SubjectList, nil)
	rig.Call(list, `{}`).Want(t, "ok")
	testbed.Eventually(t, "the caller is served again", func() bool { return rig.As("brief").Call(list, `{}`).Outcome() == "ok" })
}

func TestAWriteThatWasNotSentSpendsNoWriteLimit(t *testing.T) {
	t.Parallel()
	for _, outage := range []standin.Options{{Absent: []string{standin.SubjectCreate}}, {Conditions: standin.Conditions{TaskBotDown: true}}} {
		rig := testbed.StartRig(t, testbed.Options{Army: outage, Env: testbed.Env{"WRITE_LIMIT": "2"}})
		for range 10 {
			rig.Call(create, `{"title":"Oil the gate"}`).Want(t, "unavailable")
		}
	}
}
