package protocol

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func anotherCaller(t *testing.T) (file, token string) {
	return testbed.TempFile(t, testbed.CallersFile(map[string]string{"other": "tools: all"})), testbed.TokenOf("other")
}

func pingWith(id int) string { return testbed.Request(id, "ping", "{}") }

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
	stream.Send(pingWith(-1))
	wantNext(t, stream, -1)
}

func TestAResumedStreamGetsWhatItMissedAndWhatIsStillRunning(t *testing.T) {
	s := startPatient(t, testbed.Env{"TIMEOUT": "5m"})
	first, bystander := clientOf(s).OpenRaw(""), clientOf(s).OpenRaw("")
	wantNothingWaiting(t, first)
	finishRoll, finishCreate := s.Army.Hold(standin.SubjectRoll), s.Army.Hold(standin.SubjectCreate)
	first.Send(roll(1))
	first.Send(testbed.CallRequest(2, "gtd_task_create", `{"title":"once"}`))
	first.Conn.Close()
	s.AwaitMetric(1, "aipi_bridge_sessions_closed_total", "reason", "client_left")
	wantRefusal(t, "a message without a stream", first.Post(ping), http.StatusNotFound, "unknown_session")
	finishRoll()
	s.AwaitMetric(1, "aipi_bridge_tool_calls_total", "tool", "random_roll", "outcome", "ok")
	for range 3 {
		wantNothingWaiting(t, bystander)
	}

	second := clientOf(s).OpenRaw(first.LastID)
	if second.Endpoint != first.Endpoint {
		t.Errorf("the endpoint changed from %s to %s", first.Endpoint, second.Endpoint)
	}
	wantNext(t, second, 1).ToolResult(t).Want(t, "ok")
	finishCreate()
	wantNext(t, second, 2).ToolResult(t).Want(t, "ok")
	wantNothingWaiting(t, second)
	equal(t, "tasks", len(s.Army.Tasks()), 1)
}

func TestResumingReplacesAStreamThatDiedUnnoticed(t *testing.T) {
	s := startPatient(t, nil)
	link := testbed.StartProxy(t, s.Addr)
	lost := testbed.NewClient(t, "http://"+link.Addr, testbed.Token).OpenRaw("")
	link.Freeze()
	clientOf(s).Do(http.MethodPost, lost.Endpoint, roll(1))
	s.AwaitMetric(1, "aipi_bridge_tool_calls_total", "outcome", "ok")

	// Twice: a client may be cut off again after the endpoint event.
	resumed := clientOf(s).OpenRaw(clientOf(s).OpenRaw(lost.LastID).LastID)
	wantNext(t, resumed, 1)
	wantNothingWaiting(t, resumed)
	if open := s.Metric("aipi_bridge_sessions"); open != 1 {
		t.Errorf("%v streams are open, want 1", open)
	}
}

func TestOnlyTheSameCredentialWithATrueEventIDResumes(t *testing.T) {
	callers, otherToken := anotherCaller(t)
	s := startPatient(t, testbed.Env{"CALLERS_FILE": callers})
	owned := clientOf(s).OpenRaw("")
	beforeAnswer := owned.LastID
	wantNothingWaiting(t, owned)
	_, sessionID, _ := strings.Cut(owned.Endpoint, "=")

	for name, stream := range map[string]*testbed.RawStream{
		"another credential": s.Client(otherToken).OpenRaw(beforeAnswer),
		"the session id":     clientOf(s).OpenRaw(sessionID + ".0"),
		"a longer start":     clientOf(s).OpenRaw("x" + beforeAnswer),
		"a longer end":       clientOf(s).OpenRaw(beforeAnswer + "x"),
		"a bare number":      clientOf(s).OpenRaw("0"),
		"a negative number":  clientOf(s).OpenRaw(strings.Replace(beforeAnswer, ".", ".-", 1)),
	} {
		if stream.Endpoint == owned.Endpoint {
			t.Errorf("%s resumed the session", name)
		}
		stream.Send(pingWith(1))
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
			callers, otherToken := anotherCaller(t)
			s := startPatient(t, testbed.Env{"CALLERS_FILE": callers})
			quiet, busy := s.Client(otherToken).OpenRaw(""), clientOf(s).OpenRaw("")
			quietStart, busyStart := quiet.LastID, busy.LastID
			wantNothingWaiting(t, quiet)

			sent, size := 0, 0
			for ; bound.fits(sent-50, (sent-50)*size); sent++ {
				busy.Send(testbed.Request(sent, bound.method, bound.params))
				size = len(wantNext(t, busy, sent).Raw)
			}
			resumed := clientOf(s).OpenRaw(busyStart)
			oldest := testbed.Must(strconv.Atoi(string(resumed.Next().ID)))
			for id := oldest + 1; id < sent; id++ {
				wantNext(t, resumed, id)
			}
			const framing = 100
			if kept := sent - oldest; !bound.fits(kept, kept*size) || bound.fits(kept+1, (kept+1)*(size+framing)) {
				t.Errorf("%d events of %d bytes were kept", kept, size)
			}
			wantNext(t, s.Client(otherToken).OpenRaw(quietStart), -1)
		})
	}
}

func TestRetentionIsBoundedForAllCallersTogether(t *testing.T) {
	const callers, answers, answerBytes, bound = 24, 8, 250_000, 32 << 20 // each stays within its own 2 MiB
	entries := map[string]string{}
	for i := range callers {
		entries[fmt.Sprint("caller", i)] = "tools: all"
	}
	// Not in parallel, so that it ends well within the minute for which events are kept.
	s := testbed.StartRig(t, testbed.Options{Callers: entries, Unlimited: true, Env: testbed.Env{"MAX_RESULT_BYTES": "262144"}})
	s.Army.Intercept(standin.SubjectChat, standin.Replace(`{"response":"`+strings.Repeat("x", answerBytes)+`"}`))
	quiet := clientOf(s).OpenRaw("")
	quietStart := quiet.LastID
	wantNothingWaiting(t, quiet)

	starts := map[string]string{}
	for name := range entries {
		stream := s.As(name).OpenRaw("")
		starts[name] = stream.LastID
		for id := range answers {
			stream.Send(testbed.CallRequest(id, "bridge_chat", fmt.Sprintf(`{"query":"Question %d"}`, id)))
			wantNext(t, stream, id)
		}
	}
	kept := 0
	for name, start := range starts {
		resumed := s.As(name).OpenRaw(start)
		resumed.Send(pingWith(-1))
		for message := resumed.Next(); string(message.ID) != "-1"; message = resumed.Next() {
			kept += len(message.Raw)
		}
	}
	if kept > bound || kept < bound/2 {
		t.Errorf("%d MiB were kept", kept>>20)
	}
	wantNext(t, clientOf(s).OpenRaw(quietStart), -1)
}

func TestOneStreamTooManyClosesTheLongestIdle(t *testing.T) {
	callers, otherToken := anotherCaller(t)
	s := startPatient(t, testbed.Env{"MAX_SESSIONS": "3", "TIMEOUT": "5m", "CALLERS_FILE": callers})
	otherCallers := s.Client(otherToken).Connect()
	release := s.Army.Hold(standin.SubjectRoll)
	waiting := clientOf(s).Connect()
	waiting.Send(roll(1))
	used, idle := clientOf(s).Connect(), clientOf(s).Connect()
	used.RPC("ping", "{}")

	newest := clientOf(s).Connect()
	idle.AwaitEnd()
	if got := idle.Post(pingWith(1)); got.Status != http.StatusNotFound || got.Reason() != "unknown_session" {
		t.Errorf("a message for the closed stream got %d %s", got.Status, got.Body)
	}
	release()
	waiting.Next().ToolResult(t).Want(t, "ok")
	for _, stream := range []*testbed.Stream{used, newest, otherCallers} {
		stream.Call("random_roll", oneDie).Want(t, "ok")
	}
	if evicted := s.Metric("aipi_bridge_sessions_closed_total", "reason", "evicted"); evicted != 1 {
		t.Errorf("%v streams were evicted, want 1", evicted)
	}
}

func TestAStalledReaderIsCutWithoutHoldingUpOthers(t *testing.T) {
	s := startPatient(t, testbed.Env{"MAX_RESULT_BYTES": "262144", "MAX_CALLS": "2"})
	s.Army.Intercept(standin.SubjectChat, standin.Replace(`{"response":"`+strings.Repeat("x", 250_000)+`"}`))
	stalled, healthy := clientOf(s).OpenRaw(""), clientOf(s).Connect()
	question := func(id int) string { return fmt.Sprintf(`{"query":"Question %d"}`, id) }

	// Answers fill the socket and then the backlog. Other calls go on, although far more than MAX_CALLS wait.
	asked, refusal := 0, ""
	for refusal == "" {
		if refusal = stalled.Post(testbed.CallRequest(asked, "bridge_chat", question(asked))).Reason(); refusal == "" {
			asked++
			s.AwaitMetric(float64(asked), "aipi_bridge_tool_calls_total", "tool", "bridge_chat")
		}
		healthy.Call("random_roll", oneDie).Want(t, "ok")
	}
	// On a slow machine the stream is cut before the backlog is full.
	if cut := s.Metric("aipi_bridge_sessions_closed_total", "reason", "stalled") > 0; refusal != "stream_backlog" && (!cut || refusal != "unknown_session") {
		t.Errorf("a message for the stalled stream got %s", refusal)
	}
	s.AwaitMetric(1, "aipi_bridge_sessions_closed_total", "reason", "stalled")
	healthy.Call("random_roll", oneDie).Want(t, "ok")
	wantRefusal(t, "the cut stream", stalled.Post(ping), http.StatusNotFound, "unknown_session")

	// The answer whose write failed was not delivered, so Bot Army is not asked for it again.
	testbed.Check(t, stalled.Conn.SetReadDeadline(time.Now().Add(testbed.Patience)))
	whole := strings.Count(string(testbed.Must(io.ReadAll(stalled.Conn))), "\n\n\r\n")
	s.Call("bridge_chat", question(whole)).Want(t, "ok")
	equal(t, "questions put to Bot Army", s.Army.Handled(standin.SubjectChat), asked)
}
