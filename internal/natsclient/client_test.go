package natsclient

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
)

// errorKinds is a Monitor that keeps the kinds of the errors.
type errorKinds struct{ sync.Map }

func (*errorKinds) NATSState(bool, string)     {}
func (*errorKinds) Panicked(string, any)       {}
func (e *errorKinds) NATSError(kind, _ string) { e.Store(kind, true) }

type result struct {
	reply   []byte
	failure *Failure
}

func connect(t *testing.T, url string, prepare ...func(*Client)) *Client {
	t.Helper()
	c := New(Options{URL: url, InboxPrefix: "_INBOX"}, new(errorKinds))
	for _, step := range prepare {
		step(c)
	}
	c.Start()
	t.Cleanup(c.Close)
	testbed.Eventually(t, "the client is connected", c.Connected)
	return c
}

// send makes a request in the background, and returns the function that waits for its result.
func send(ctx context.Context, c *Client, r Request) func() result {
	ended := make(chan result, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
		defer cancel()
		reply, failure := c.Request(ctx, r)
		ended <- result{reply, failure}
	}()
	return func() result { return <-ended }
}

// listen returns the function that waits for the next message on a subject.
func listen(t *testing.T, conn *nats.Conn, subject string) func() *nats.Msg {
	t.Helper()
	subscription, err := conn.SubscribeSync(subject)
	testbed.Check(t, err)
	testbed.Check(t, conn.Flush())
	return func() *nats.Msg {
		t.Helper()
		m, err := subscription.NextMsg(testbed.Patience)
		testbed.Check(t, err)
		return m
	}
}

func want(t *testing.T, got result, reply string, failure *Failure) {
	t.Helper()
	if string(got.reply) != reply || got.failure != failure {
		t.Fatalf("got %q and %v, want %q and %v", got.reply, got.failure, reply, failure)
	}
}

func awaitError(t *testing.T, c *Client, kind string) {
	t.Helper()
	testbed.Eventually(t, kind+" is recorded", func() bool {
		_, found := c.monitor.(*errorKinds).Load(kind)
		return found
	})
}

func TestRepliesFindTheirRequestsInAnyOrder(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	next, c := listen(t, broker.Connect(), "echo"), connect(t, broker.URL)
	first := send(t.Context(), c, Request{Subject: "echo", Body: []byte("first")})
	older := next()
	second := send(t.Context(), c, Request{Subject: "echo", Body: []byte("second")})
	newer := next()
	for _, m := range []*nats.Msg{newer, newer, older} {
		testbed.Check(t, m.Respond(m.Data))
	}
	want(t, first(), "first", nil)
	want(t, second(), "second", nil)
}

func TestALateReplyIsNotTakenForTheNextRequests(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	next, c := listen(t, broker.Connect(), "work"), connect(t, broker.URL)
	ctx, giveUp := context.WithCancel(t.Context())
	abandoned := send(ctx, c, Request{Subject: "work"})
	late := next()
	giveUp()
	want(t, abandoned(), "", ErrNoReply)
	want(t, send(ctx, c, Request{Subject: "work", Body: []byte("never sent")})(), "", ErrTooLate)

	current := send(t.Context(), c, Request{Subject: "work", Body: []byte("current")})
	request := next()
	testbed.Check(t, late.Respond([]byte("late")))
	testbed.Check(t, request.Respond(request.Data))
	want(t, current(), "current", nil)
}

func TestOnlyTheRespondersReplyCounts(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	conn := broker.Connect()
	next, c := listen(t, conn, "work"), connect(t, broker.URL)
	const following = "the reply that follows"
	for name, tc := range map[string]struct {
		first   nats.Msg
		reply   string
		failure *Failure
	}{
		"a status":                      {nats.Msg{Header: nats.Header{"Status": {"100"}}}, following, nil},
		"a stream's refusal":            {nats.Msg{Data: []byte(`{"error":{"code":503},"stream":"S","seq":0}`)}, following, nil},
		"a service error":               {nats.Msg{Header: nats.Header{"nats-service-error": {"x"}}, Data: []byte(`{"ok":true}`)}, "", ErrServiceError},
		"a service error with 503":      {nats.Msg{Header: nats.Header{"Nats-Service-Error-Code": {"503"}, "Status": {"503"}}}, "", ErrServiceError},
		"a responder's own 503":         {nats.Msg{Header: nats.Header{"Status": {"503"}}}, "", ErrServiceError},
		"a 503 passed on from upstream": {nats.Msg{Header: nats.Header{"Status": {"503"}, "Nats-Subject": {"upstream"}}}, "", ErrServiceError},
		"an empty reply":                {nats.Msg{}, "", nil},
		"a 503 with a body":             {nats.Msg{Header: nats.Header{"Status": {"503"}}, Data: []byte("busy")}, "busy", nil},
		"a reply about a stream":        {nats.Msg{Data: []byte(`{"ok":true,"stream":"S","seq":1}`)}, `{"ok":true,"stream":"S","seq":1}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			ended := send(t.Context(), c, Request{Subject: "work", SurvivesReconnect: true})
			request := next()
			testbed.Check(t, request.RespondMsg(&tc.first))
			testbed.Check(t, request.Respond([]byte(following)))
			want(t, ended(), tc.reply, tc.failure)
		})
	}
	want(t, send(t.Context(), c, Request{Subject: "nobody", SurvivesReconnect: true})(), "", ErrNoResponders)
}

func TestAnOlderBrokersNoRespondersHasNoSubject(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"2.2.0": true, "2.11.9": true, "2.12.0-RC.1": false, "3.0.0": false, "": false} {
		if got := fromBroker(nats.Header{"Status": {"503"}}, "work", version); got != want {
			t.Errorf("version %q: %t", version, got)
		}
	}
}

func TestARequestWithAnInterimReplyIsNeverCalledNotSent(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	next, c := listen(t, broker.Connect(), "work"), connect(t, broker.URL)
	ended := send(t.Context(), c, Request{Subject: "work", SurvivesReconnect: true, Interim: func([]byte) bool { return true }})
	request := next()
	testbed.Check(t, request.Respond([]byte("not the leader")))
	testbed.Check(t, request.RespondMsg(&nats.Msg{Header: nats.Header{"Status": {"503"}, "Nats-Subject": {"work"}}}))
	want(t, ended(), "", ErrServiceError)
}

func TestAPanicInACallbackEndsNeitherTheProcessNorTheLink(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	conn := broker.Connect()
	c := connect(t, broker.URL, func(c *Client) { c.Serve("first", func(request []byte) []byte { return request[:request[0]-'0'] }) })
	testbed.Check(t, conn.PublishRequest("first", "_INBOX.x", nil))
	if reply, err := conn.Request("first", []byte("1st"), testbed.Patience); err != nil || string(reply.Data) != "1" {
		t.Fatalf("%v: %v", reply, err)
	}

	next := listen(t, conn, "work")
	ended := send(t.Context(), c, Request{Subject: "work", SurvivesReconnect: true, Interim: func(reply []byte) bool { return reply[0] == 0 }})
	request := next()
	testbed.Check(t, request.Respond(nil))
	testbed.Check(t, request.Respond([]byte("done")))
	want(t, ended(), "done", nil)
}

func TestAStreamThatRecordsTheSubjectDoesNotAnswerForTheResponder(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t))
	conn := broker.Connect()
	streams, err := broker.Connect().JetStream()
	testbed.Check(t, err)
	_, err = streams.AddStream(&nats.StreamConfig{Name: "AUDIT", Subjects: []string{"work"}})
	testbed.Check(t, err)
	c := connect(t, broker.URL)
	// The responder answers only after the stream has.
	testbed.Must(conn.Subscribe("_INBOX.>", func(m *nats.Msg) {
		if strings.Contains(string(m.Data), `"seq"`) {
			_ = conn.Publish(m.Subject, []byte("done"))
		}
	}))
	testbed.Check(t, conn.Flush())
	want(t, send(t.Context(), c, Request{Subject: "work"})(), "done", nil)
	want(t, send(t.Context(), c, Request{Subject: "work", SurvivesReconnect: true})(), "done", nil)
}

func TestServeAnswersOnlyToAnInbox(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	connect(t, broker.URL, func(c *Client) { c.Serve("echo", func(request []byte) []byte { return request }) })
	conn := broker.Connect(nats.NoEcho())
	next := listen(t, conn, ">")
	for _, replyTo := range []string{"bridge.task.update", "_INBOXED.x", "_INBOX.x"} {
		testbed.Check(t, conn.PublishRequest("echo", replyTo, []byte("text")))
	}
	if first := next(); first.Subject != "_INBOX.x" {
		t.Errorf("the client was made to publish on %s", first.Subject)
	}
}

func TestASlowServiceIsCountedAndHoldsUpNoReply(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	stuck := make(chan struct{})
	defer close(stuck)
	c := connect(t, broker.URL, func(c *Client) { c.Serve("slow", func([]byte) []byte { <-stuck; return nil }) })
	conn, filler := broker.Connect(), make([]byte, 1<<20)
	for range nats.DefaultSubPendingBytesLimit/len(filler) + 3 {
		testbed.Check(t, conn.PublishRequest("slow", "_INBOX.x", filler))
		testbed.Check(t, conn.Flush())
		testbed.Check(t, c.Conn().Flush()) // so that the broker is not the one who finds it slow
	}
	awaitError(t, c, "slow_consumer")
	next := listen(t, conn, "work")
	ended := send(t.Context(), c, Request{Subject: "work"})
	testbed.Check(t, next().Respond([]byte("done")))
	want(t, ended(), "done", nil)
}

// Each request that is called not sent must be missing at the responder, however the link breaks.
func TestNotSentIsTrueWhileTheLinkFlaps(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	conn, link := broker.Connect(), testbed.StartProxy(t, broker.Addr)
	var arrived sync.Map
	_, err := conn.Subscribe("work", func(m *nats.Msg) {
		if _, twice := arrived.LoadOrStore(string(m.Data), true); twice {
			t.Errorf("request %s arrived twice", m.Data)
		}
		_ = m.Respond(m.Data)
	})
	testbed.Check(t, err)
	testbed.Check(t, conn.Flush())
	c := connect(t, "nats://"+link.Addr)

	var notSent []string
	for round := range 3 {
		waits := map[string]func() result{}
		for i := range 100 {
			body := fmt.Sprint(round, "/", i)
			waits[body] = send(t.Context(), c, Request{Subject: "work", Body: []byte(body)})
			if i == 40*round {
				link.Cut()
			}
			time.Sleep(10 * time.Microsecond)
		}
		for body, wait := range waits {
			if end := wait(); end.failure == nil {
				want(t, end, body, nil)
			} else if end.failure.NotSent {
				notSent = append(notSent, body)
			}
		}
		link.Restore()
		testbed.Eventually(t, "a request is answered", func() bool {
			return send(t.Context(), c, Request{Subject: "work", Body: []byte(rand.Text())})().failure == nil
		})
	}
	if len(notSent) == 0 {
		t.Fatal("no request met a broken link")
	}
	for _, body := range notSent {
		if _, found := arrived.Load(body); found {
			t.Errorf("request %s was called not sent, and arrived", body)
		}
	}
}
