package faults

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// namedCaller writes a callers file whose one caller has this line of settings.
func namedCaller(t *testing.T, setting string) (file, token string) {
	token = "another-callers-token-0123456789"
	return tempFile(t, fmt.Appendf(nil, "version: 1\ncallers:\n  other:\n    tools: all\n    %s\n    credentials:\n      - token_sha256: %x\n",
		setting, sha256.Sum256([]byte(token)))), token
}

func ping(id int) string { return testbed.Request(id, "ping", "{}") }

func wantNext(t *testing.T, stream *testbed.RawStream, id int) testbed.Message {
	t.Helper()
	message := stream.Next()
	if string(message.ID) != strconv.Itoa(id) {
		t.Fatalf("got %.200s, want the answer to request %d", message.Raw, id)
	}
	return message
}

// wantNothingWaiting shows that no event comes before the answer to a new request.
func wantNothingWaiting(t *testing.T, stream *testbed.RawStream) {
	t.Helper()
	stream.Send(ping(-1))
	wantNext(t, stream, -1)
}

func TestAResumedStreamGetsWhatItMissedAndWhatIsStillRunning(t *testing.T) {
	t.Parallel()
	r := start(t, testbed.Env{"TIMEOUT": "5m"})
	first, bystander := r.client.OpenRaw(""), r.client.OpenRaw("")
	wantNothingWaiting(t, first)
	finishRoll, finishCreate := r.hold(standin.SubjectRoll), r.hold(standin.SubjectCreate)
	first.Send(rollRequest(1))
	first.Send(testbed.CallRequest(2, "gtd_task_create", titled("once")))
	first.Conn.Close()
	r.awaitMetric(1, "sessions_closed_total", "reason", "client_left")
	finishRoll()
	r.awaitMetric(1, "tool_calls_total", "tool", "random_roll", "outcome", "ok")
	for range 3 {
		wantNothingWaiting(t, bystander)
	}

	second := r.client.OpenRaw(first.LastID)
	if second.Endpoint != first.Endpoint {
		t.Errorf("the endpoint changed from %s to %s", first.Endpoint, second.Endpoint)
	}
	r.want(wantNext(t, second, 1).ToolResult(t), "ok", "")
	finishCreate()
	r.want(wantNext(t, second, 2).ToolResult(t), "ok", "")
	wantNothingWaiting(t, second)
	r.awaitRecovery("once")
}

func TestResumingReplacesAStreamThatDiedUnnoticed(t *testing.T) {
	t.Parallel()
	r := start(t, testbed.Env{})
	link := testbed.StartProxy(t, r.Addr)
	lost := testbed.NewClient(t, "http://"+link.Addr, testbed.Token).OpenRaw("")
	link.Freeze()
	r.client.Do(http.MethodPost, lost.Endpoint, rollRequest(1))
	r.awaitMetric(1, "tool_calls_total", "outcome", "ok")

	// Twice: a client may be cut off again after the endpoint event.
	resumed := r.client.OpenRaw(r.client.OpenRaw(lost.LastID).LastID)
	wantNext(t, resumed, 1)
	wantNothingWaiting(t, resumed)
	if open := r.Metric("aipi_bridge_sessions"); open != 1 {
		t.Errorf("%v streams are open, want 1", open)
	}
}

func TestOnlyTheSameCredentialWithATrueEventIDResumes(t *testing.T) {
	t.Parallel()
	callers, otherToken := namedCaller(t, "")
	r := start(t, testbed.Env{"CALLERS_FILE": callers})
	owned := r.client.OpenRaw("")
	beforeAnswer := owned.LastID
	wantNothingWaiting(t, owned)
	_, sessionID, _ := strings.Cut(owned.Endpoint, "=")

	for name, stream := range map[string]*testbed.RawStream{
		"another credential": r.Client(otherToken).OpenRaw(beforeAnswer),
		"the session id":     r.client.OpenRaw(sessionID + ".0"),
		"a bare number":      r.client.OpenRaw("0"),
		"a negative number":  r.client.OpenRaw(strings.Replace(beforeAnswer, ".", ".-", 1)),
	} {
		if stream.Endpoint == owned.Endpoint {
			t.Errorf("%s resumed the session", name)
		}
		stream.Send(ping(1))
		wantNext(t, stream, 1)
	}
	wantNothingWaiting(t, owned)
}

func TestRetentionIsBoundedForEachCaller(t *testing.T) {
	t.Parallel()
	for name, bound := range map[string]struct {
		method, params string

		fits func(events, bytes int) bool
	}{
		"1,024 events": {"ping", "{}", func(events, _ int) bool { return events <= 1024 }},
		"2 MiB":        {"tools/list", "{}", func(_, bytes int) bool { return bytes <= 2<<20 }},
	} {
		t.Run(name, func(t *testing.T) {
			callers, otherToken := namedCaller(t, "")
			r := start(t, testbed.Env{"CALLERS_FILE": callers})
			quiet, busy := r.Client(otherToken).OpenRaw(""), r.client.OpenRaw("")
			quietStart, busyStart := quiet.LastID, busy.LastID
			wantNothingWaiting(t, quiet)

			sent, size := 0, 0
			for ; bound.fits(sent-50, (sent-50)*size); sent++ {
				busy.Send(testbed.Request(sent, bound.method, bound.params))
				size = len(wantNext(t, busy, sent).Raw)
			}
			resumed := r.client.OpenRaw(busyStart)
			oldest := must(strconv.Atoi(string(resumed.Next().ID)))
			for id := oldest + 1; id < sent; id++ {
				wantNext(t, resumed, id)
			}
			const framing = 100
			if kept := sent - oldest; !bound.fits(kept, kept*size) || bound.fits(kept+1, (kept+1)*(size+framing)) {
				t.Errorf("%d events of %d bytes were kept", kept, size)
			}
			wantNext(t, r.Client(otherToken).OpenRaw(quietStart), -1)
		})
	}
}

func TestRetentionEndsAfterAMinute(t *testing.T) {
	if !*long {
		t.Skip("takes a minute: pass -long")
	}
	t.Parallel()
	r := start(t, testbed.Env{})
	early, late, open := r.client.OpenRaw(""), r.client.OpenRaw(""), r.client.OpenRaw("")
	earlyStart, openStart := early.LastID, open.LastID
	wantNothingWaiting(t, early)
	open.Send(ping(1))
	early.Conn.Close()
	late.Conn.Close()

	time.Sleep(50 * time.Second)
	wantNext(t, r.client.OpenRaw(earlyStart), -1)
	time.Sleep(15 * time.Second)
	if r.client.OpenRaw(late.LastID).Endpoint == late.Endpoint {
		t.Error("a session was resumed after its minute")
	}
	wantNothingWaiting(t, r.client.OpenRaw(openStart))
}

func TestOneStreamTooManyClosesTheLongestIdle(t *testing.T) {
	t.Parallel()
	callers, otherToken := namedCaller(t, "")
	r := start(t, testbed.Env{"MAX_SESSIONS": "3", "TIMEOUT": "5m", "CALLERS_FILE": callers})
	otherCallers := r.Client(otherToken).Connect()
	release := r.hold(standin.SubjectRoll)
	waiting := r.client.Connect()
	waiting.Send(rollRequest(1))
	used, idle := r.client.Connect(), r.client.Connect()
	used.RPC("ping", "{}")

	newest := r.client.Connect()
	idle.AwaitEnd()
	if got := idle.Post(ping(1)); got.Status != http.StatusNotFound || got.Reason() != "unknown_session" {
		t.Errorf("a message for the closed stream got %d %s", got.Status, got.Body)
	}
	release()
	r.want(waiting.Next().ToolResult(t), "ok", "")
	for _, stream := range []*testbed.Stream{used, newest, otherCallers} {
		r.want(stream.Call("random_roll", oneDie), "ok", "")
	}
	if evicted := r.Metric("aipi_bridge_sessions_closed_total", "reason", "evicted"); evicted != 1 {
		t.Errorf("%v streams were evicted, want 1", evicted)
	}
}

func TestAStalledReaderIsCutWithoutHoldingUpOthers(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	tasks := make([]standin.Task, 500)
	for i := range tasks {
		tasks[i].Title = strings.Repeat("long ", 30)
	}
	r := newRig(t, broker, broker.StartArmy(standin.Options{Tasks: tasks}), testbed.Env{"MAX_RESULT_BYTES": "262144", "MAX_CALLS": "2"})
	r.AwaitReady()
	stalled, healthy := r.client.OpenRaw(""), r.client.Connect()

	// Answers fill the socket and then the backlog. Other calls go on, although far more than MAX_CALLS wait.
	refusal := ""
	for id := 0; refusal == ""; id++ {
		refusal = stalled.Post(testbed.CallRequest(id, "gtd_task_list", `{"limit":500}`)).Reason()
		if refusal == "" {
			r.awaitMetric(float64(id+1), "tool_calls_total", "tool", "gtd_task_list")
		}
		r.want(healthy.Call("random_roll", oneDie), "ok", "")
	}
	r.awaitMetric(1, "sessions_closed_total", "reason", "stalled")
	r.want(healthy.Call("random_roll", oneDie), "ok", "")
	if got := stalled.Post(ping(1)); got.Reason() != "unknown_session" {
		t.Errorf("a message for the cut stream got %d %s", got.Status, got.Body)
	}
}
