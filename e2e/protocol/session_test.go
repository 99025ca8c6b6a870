package protocol

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A conversation is a transport on which messages go both ways at any time.
type conversation interface {
	Send(body string)
	Next() testbed.Message
}

// onBoth runs a test on a stream and on a pipe, with the process whose log tells of each.
func onBoth(t *testing.T, test func(*testing.T, *testbed.Rig, conversation, *testbed.Process)) {
	t.Parallel()
	t.Run("sse", func(t *testing.T) {
		s := startPatient(t, nil)
		test(t, s, clientOf(s).Connect(), s.Process)
	})
	t.Run("stdio", func(t *testing.T) {
		s := startArmy(t)
		p := startStdio(s, nil)
		test(t, s, p, p.Process)
	})
}

func cancel(id string) string {
	return `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `,"reason":"bored"}}`
}

func TestASlowCallHoldsUpNoOther(t *testing.T) {
	onBoth(t, func(t *testing.T, s *testbed.Rig, c conversation, _ *testbed.Process) {
		release := s.Army.Hold(standin.SubjectRoll)
		const calls = 8
		for id := range calls {
			// Over SSE each gets its 202 while Bot Army is silent.
			c.Send(testbed.CallRequest(100+id, "random_roll", fmt.Sprintf(`{"notation":"d6+%d"}`, 100+id)))
		}
		s.AwaitHandled(standin.SubjectRoll, calls)
		c.Send(testbed.CallRequest(1, "gtd_task_list", `{}`))
		equal(t, "the first answer", string(c.Next().ID), "1")
		release()
		answered := map[string]bool{}
		for range calls {
			answer := c.Next()
			testbed.Contains(t, answer.ToolResult(t).Text, "d6+"+string(answer.ID))
			answered[string(answer.ID)] = true
		}
		equal(t, "calls answered", len(answered), calls)
	})
}

func TestACancelledCallEndsUnanswered(t *testing.T) {
	onBoth(t, func(t *testing.T, s *testbed.Rig, c conversation, log *testbed.Process) {
		release := s.Army.Hold(standin.SubjectRoll)
		c.Send(roll(5))
		c.Send(strings.Replace(roll(5), `"id":5`, `"id":"5"`, 1))
		s.AwaitHandled(standin.SubjectRoll, 2)
		c.Send(cancel(`"\u0035"`))
		c.Send(cancel(`6`))
		log.AwaitLog("call", "outcome", "cancelled")
		release()
		equal(t, "the call that is answered", string(c.Next().ID), "5")
		c.Send(cancel(`5`))
		c.Send(ping)
		equal(t, "the next message", c.Next().Raw, pong)
	})
}

func TestOneClientCannotCancelOrHearAnothersCall(t *testing.T) {
	s := startPatient(t, nil)
	release := s.Army.Hold(standin.SubjectRoll)
	first, second := clientOf(s).Connect(), clientOf(s).Connect()
	first.Send(testbed.CallRequest(1, "random_roll", `{"notation":"d8"}`))
	second.Send(testbed.CallRequest(1, "random_roll", `{"notation":"d12"}`))
	direct := dial(s, "POST /mcp HTTP/1.1", roll(1), fmt.Sprint("Content-Length: ", len(roll(1))))
	s.AwaitHandled(standin.SubjectRoll, 3)
	clientOf(s).Connect().Send(cancel(`1`))
	equal(t, "a cancellation on /mcp", post(s, cancel(`1`)).Status, http.StatusAccepted)
	release()
	testbed.Contains(t, first.Next().ToolResult(t).Text, "d8")
	testbed.Contains(t, second.Next().ToolResult(t).Text, "d12")
	answer, _ := readResponse(s, direct).lines.ReadString('\n')
	testbed.Contains(t, testbed.ParseMessage(t, answer).ToolResult(t).Text, "d6")
}

// slowChat makes chat jobs last until finish is called.
func slowChat(s *testbed.Rig) (finish func()) {
	var finished atomic.Bool
	s.Army.Intercept(standin.SubjectJobStatus, func(request *nats.Msg, reply []byte) {
		if !finished.Load() {
			reply = []byte(`{"ok":true,"status":"processing"}`)
		}
		standin.Deliver(request, reply)
	})
	return func() { finished.Store(true) }
}

func chatWithProgress(token string) string {
	return testbed.Request(1, "tools/call", `{"name":"bridge_chat","arguments":{"query":"News?"},"_meta":{"progressToken":`+token+`}}`)
}

// wantProgress lets the job finish only after two notifications have arrived.
func wantProgress(t *testing.T, token string, next func() testbed.Message, finish func()) {
	t.Helper()
	step := 0
	message := next()
	for ; message.Method == "notifications/progress"; message = next() {
		step++
		testbed.Contains(t, string(message.Params), fmt.Sprintf(`"progressToken":%s,"progress":%d,`, token, step))
		if step == 2 {
			finish()
		}
	}
	if step < 2 || message.ToolResult(t).IsError {
		t.Errorf("after %d notifications: %s", step, message.Raw)
	}
}

func TestProgressInASession(t *testing.T) {
	onBoth(t, func(t *testing.T, s *testbed.Rig, c conversation, _ *testbed.Process) {
		for _, token := range []string{`0`, `"7"`} {
			finish := slowChat(s)
			c.Send(chatWithProgress(token))
			wantProgress(t, token, c.Next, finish)
		}
		finish, polls := slowChat(s), s.Army.Handled(standin.SubjectJobStatus)
		c.Send(chatWithProgress(`null`))
		testbed.Eventually(t, "the job is polled twice", func() bool { return s.Army.Handled(standin.SubjectJobStatus) >= polls+2 })
		finish()
		equal(t, "the first message of a call with no token", string(c.Next().ID), "1")
	})
}

func TestProgressOnStreamableHTTP(t *testing.T) {
	s := startPatient(t, nil)
	finish, body := slowChat(s), chatWithProgress(`"p"`)
	stream := readResponse(s, dial(s, "POST /mcp HTTP/1.1", body, "Accept: application/json, text/event-stream", fmt.Sprint("Content-Length: ", len(body))))
	wantProgress(t, `"p"`, func() testbed.Message {
		data, _ := stream.event("message")
		return testbed.ParseMessage(t, data)
	}, finish)

	finish, polls := slowChat(s), s.Army.Handled(standin.SubjectJobStatus)
	plain := dial(s, "POST /mcp HTTP/1.1", body, "Accept: application/json", fmt.Sprint("Content-Length: ", len(body)))
	testbed.Eventually(t, "the job is polled twice", func() bool { return s.Army.Handled(standin.SubjectJobStatus) >= polls+2 })
	finish()
	answer, _ := readResponse(s, plain).lines.ReadString('\n')
	equal(t, "for a client that takes only JSON", testbed.ParseMessage(t, answer).ToolResult(t).Outcome(), "ok")
}
