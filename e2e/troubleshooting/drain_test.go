package troubleshooting

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// callAside makes a call over /mcp, and returns the function that waits for its result.
func callAside(t *testing.T, client *testbed.Client, request string) func() testbed.Result {
	var response testbed.Response
	failed := make(chan error, 1)
	go func() {
		var err error
		response, err = client.Try(http.MethodPost, "/mcp", request)
		failed <- err
	}()
	return func() testbed.Result {
		t.Helper()
		testbed.Check(t, <-failed)
		return testbed.ParseMessage(t, response.Body).ToolResult(t)
	}
}

func wantCleanExit(r *testbed.Rig) {
	r.T.Helper()
	if code := r.Wait().Code; code != 0 {
		r.T.Errorf("exit code %d", code)
	}
}

func onlyResult(r *testbed.Rig, stream *testbed.Stream) testbed.Result {
	r.T.Helper()
	messages := stream.AwaitEnd()
	if len(messages) != 1 {
		r.T.Fatalf("the stream ended after %d messages, want 1", len(messages))
	}
	return messages[0].ToolResult(r.T)
}

func TestSIGTERMRefusesNewCallsAndFinishesThoseInFlight(t *testing.T) {
	t.Parallel()
	r := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": "20s"}, Unlimited: true})
	release := r.Army.Hold(standin.SubjectCreate)
	busy, idle := connect(r), connect(r)
	busy.Send(createRequest(1, "over SSE"))
	streamable := callAside(t, r.Client(testbed.Token), createRequest(1, "over /mcp"))
	r.AwaitHandled(standin.SubjectCreate, 2)

	r.Signal(syscall.SIGTERM)
	testbed.Eventually(t, "/ready fails", func() bool { return r.Client(testbed.Token).Do(http.MethodGet, "/ready", "").Status != http.StatusOK })
	wantStatus(r, "/ready", http.StatusServiceUnavailable, "draining")
	wantStatus(r, "/health", http.StatusOK, "ok")
	for _, refused := range []testbed.Response{
		idle.Post(rollRequest(2)), r.Client(testbed.Token).Do(http.MethodPost, "/mcp", rollRequest(2)), r.Client(testbed.Token).Do(http.MethodGet, "/sse", ""),
	} {
		if refused.Status != http.StatusServiceUnavailable || refused.Reason() != "draining" || refused.Header.Get("Retry-After") == "" {
			t.Errorf("new work got %d %s", refused.Status, refused.Body)
		}
	}

	release()
	onlyResult(r, busy).Want(t, "ok")
	streamable().Want(t, "ok")
	idle.AwaitEnd()
	wantCleanExit(r)
	if rolls := r.Army.Handled(standin.SubjectRoll); rolls != 0 {
		t.Errorf("%d refused calls ran", rolls)
	}
}

// The caller's own timeout is far beyond the test's patience, so only the deadline can end these calls.
func TestCallsThatOutlastTheDrainAreAnsweredHonestly(t *testing.T) {
	t.Parallel()
	r := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": "500ms"}, Callers: map[string]string{"slow": "tools: all, timeout: 10m"}})
	blind(r)
	for _, subject := range []string{standin.SubjectCreate, standin.SubjectRoll, standin.SubjectChat} {
		r.Army.Intercept(subject, standin.Drop)
	}
	writing, chatting := r.As("slow").Connect(), r.As("slow").Connect()
	writing.Send(createRequest(1, "never answered"))
	chatting.Send(testbed.CallRequest(1, "bridge_chat", `{"query":"over SSE"}`))
	read := callAside(t, r.As("slow"), rollRequest(1))
	chat := callAside(t, r.As("slow"), testbed.CallRequest(1, "bridge_chat", `{"query":"over /mcp"}`))
	r.AwaitHandled(standin.SubjectCreate, 1)
	r.AwaitHandled(standin.SubjectRoll, 1)
	r.AwaitHandled(standin.SubjectChat, 2)

	r.Signal(syscall.SIGTERM)
	onlyResult(r, writing).Want(t, "outcome_unknown", "may have happened")
	read().Want(t, "timeout")
	onlyResult(r, chatting).Want(t, "still_working")
	chat().Want(t, "still_working")
	wantCleanExit(r)
	if logged := r.Log("call"); len(logged) != 4 || len(r.Log("call", "outcome", "still_working")) != 2 {
		t.Errorf("the log has %v, want four calls, of which two are still_working", logged)
	}
}

// The drain could last 25 s, so the time tells even on a busy machine.
func TestSIGTERMDoesNotWaitForAReplyThatNobodyAwaits(t *testing.T) {
	t.Parallel()
	r := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": "5m"}, Callers: map[string]string{"quick": "tools: all, timeout: " + shortTimeout}})
	blind(r)
	r.Army.Intercept(standin.SubjectCreate, standin.Drop)
	r.As("quick").Call("gtd_task_create", titled("never answered")).Want(t, "outcome_unknown")
	signalled := time.Now()
	r.Signal(syscall.SIGTERM)
	wantCleanExit(r)
	if took := time.Since(signalled); took > 15*time.Second {
		t.Errorf("the exit took %v", took)
	}
}

func TestSIGTERMIsNotHeldUpByAFrozenBroker(t *testing.T) {
	t.Parallel()
	r, link := behindProxy(t, testbed.Env{"TIMEOUT": shortTimeout})
	link.Freeze()
	create(r, "in the socket").Want(t, "outcome_unknown")
	r.Signal(syscall.SIGTERM)
	wantCleanExit(r)
}
