package faults

import (
	"net/http"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// callAside makes a call over /mcp, and returns the function that waits for its result.
func (r *rig) callAside(request string) func() testbed.Result {
	var response testbed.Response
	failed := make(chan error, 1)
	go func() {
		var err error
		response, err = r.client.Try(http.MethodPost, "/mcp", request)
		failed <- err
	}()
	return func() testbed.Result {
		r.t.Helper()
		check(r.t, <-failed)
		return testbed.ParseMessage(r.t, response.Body).ToolResult(r.t)
	}
}

func (r *rig) wantCleanExit() {
	r.t.Helper()
	if code := r.Wait().Code; code != 0 {
		r.t.Errorf("exit code %d", code)
	}
}

func (r *rig) onlyResult(stream *testbed.Stream) testbed.Result {
	r.t.Helper()
	messages := stream.AwaitEnd()
	if len(messages) != 1 {
		r.t.Fatalf("the stream ended after %d messages, want 1", len(messages))
	}
	return messages[0].ToolResult(r.t)
}

func TestSIGTERMRefusesNewCallsAndFinishesThoseInFlight(t *testing.T) {
	t.Parallel()
	r := start(t, testbed.Env{"TIMEOUT": "20s"})
	release := r.hold(standin.SubjectCreate)
	busy, idle := r.client.Connect(), r.client.Connect()
	busy.Send(testbed.CallRequest(1, "gtd_task_create", titled("over SSE")))
	streamable := r.callAside(testbed.CallRequest(1, "gtd_task_create", titled("over /mcp")))
	r.awaitHandled(standin.SubjectCreate, 2)

	r.Signal(syscall.SIGTERM)
	testbed.Eventually(t, "/ready fails", func() bool { return r.client.Do(http.MethodGet, "/ready", "").Status != http.StatusOK })
	r.wantStatus("/ready", http.StatusServiceUnavailable, "draining")
	r.wantStatus("/health", http.StatusOK, "ok")
	for _, refused := range []testbed.Response{
		idle.Post(rollRequest(2)), r.client.Do(http.MethodPost, "/mcp", rollRequest(2)), r.client.Do(http.MethodGet, "/sse", ""),
	} {
		if refused.Status != http.StatusServiceUnavailable || refused.Reason() != "draining" || refused.Header.Get("Retry-After") == "" {
			t.Errorf("new work got %d %s", refused.Status, refused.Body)
		}
	}

	release()
	r.want(r.onlyResult(busy), "ok", "")
	r.want(streamable(), "ok", "")
	idle.AwaitEnd()
	r.wantCleanExit()
	if rolls := r.army.Handled(standin.SubjectRoll); rolls != 0 {
		t.Errorf("%d refused calls ran", rolls)
	}
}

// The caller's own timeout is far beyond the test's patience, so only the deadline can end these calls.
func TestCallsThatOutlastTheDrainAreAnsweredHonestly(t *testing.T) {
	t.Parallel()
	callers, token := namedCaller(t, "timeout: 10m")
	r := start(t, testbed.Env{"TIMEOUT": "500ms", "CALLERS_FILE": callers})
	r.client = r.Client(token)
	r.army.Intercept(standin.SubjectCreate, standin.Drop)
	r.army.Intercept(standin.SubjectRoll, standin.Drop)
	stream := r.client.Connect()
	stream.Send(testbed.CallRequest(1, "gtd_task_create", titled("never answered")))
	read := r.callAside(rollRequest(1))
	r.awaitHandled(standin.SubjectCreate, 1)
	r.awaitHandled(standin.SubjectRoll, 1)

	r.Signal(syscall.SIGTERM)
	r.want(r.onlyResult(stream), "outcome_unknown", "may have happened")
	r.want(read(), "timeout", "")
	r.wantCleanExit()
}

func TestSIGTERMIsNotHeldUpByAFrozenBroker(t *testing.T) {
	t.Parallel()
	r, link := behindProxy(t, testbed.Env{"TIMEOUT": "500ms"})
	link.Freeze()
	r.want(r.create("in the socket"), "outcome_unknown", "")
	r.Signal(syscall.SIGTERM)
	r.wantCleanExit()
}
