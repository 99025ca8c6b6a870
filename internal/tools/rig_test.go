package tools_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/ledger"
	"aipibridge/internal/mcp"
	"aipibridge/internal/monitor"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/standin"
	"aipibridge/internal/tools"
)

const (
	chat     = "bridge_chat"
	list     = "gtd_task_list"
	create   = "gtd_task_create"
	complete = "gtd_task_complete"
	search   = "gtd_task_search"
	docs     = "internal_docs_query"
	roll     = "random_roll"

	taskID  = "7f3c2a10-5b1e-4c6d-9a42-0c1d2e3f4a5b"
	otherID = "0b9e6c52-8d17-4f30-b6a1-5e4d3c2b1a09"
)

var subjectOf = map[string]string{
	chat: standin.SubjectChat, list: standin.SubjectList, create: standin.SubjectCreate, complete: standin.SubjectComplete,
	search: standin.SubjectSearch, docs: standin.SubjectDocs, roll: standin.SubjectRoll,
}

var usualArguments = map[string]string{
	chat: `{"query":"what is next"}`, list: `{}`, create: `{"title":"Oil the gate"}`, complete: `{"task_id":"` + taskID + `"}`,
	search: `{"query":"gate","status":"active"}`, docs: `{"query":"backups"}`, roll: `{"notation":"2d6"}`,
}

// A rig is a toolbox in the test's own process, in front of the testbed's broker and stand-in.
type rig struct {
	t       testing.TB
	broker  *testbed.Broker
	army    *standin.Army
	client  *natsclient.Client
	box     *tools.Toolbox
	log     testbed.Transcript
	monitor *monitor.Monitor
	callers atomic.Int64
}

func newRig(t testing.TB, options standin.Options) *rig {
	backend := testbed.StartRig(t, testbed.Options{Army: options, NoBridge: true})
	r := &rig{t: t, broker: backend.Broker, army: backend.Army}
	var log io.Writer = &r.log
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		log = io.Discard
	}
	recorder := monitor.New(log, monitor.Build{})
	t.Cleanup(recorder.Close)
	r.monitor = recorder
	r.client = natsclient.New(natsclient.Options{URL: r.broker.URL, InboxPrefix: "_INBOX"}, recorder)
	r.client.Start()
	t.Cleanup(r.client.Close)
	testbed.Eventually(t, "the bridge is on the broker", r.client.Connected)

	army := botarmy.New(r.client, recorder)
	writes := testbed.Must(ledger.Open(ledger.Options{Window: 2 * time.Minute, Monitor: recorder}))
	t.Cleanup(func() { _ = writes.Close(0) }) // some writes are never answered
	r.box = tools.New(army, writes, recorder.Panicked)
	return r
}

// answer makes the tool's responder send this body.
func (r *rig) answer(tool, body string) { r.army.Intercept(subjectOf[tool], standin.Replace(body)) }

// overhear returns the requests on a subject, each before it is passed to respond.
func (r *rig) overhear(subject string, respond standin.Interceptor) <-chan *nats.Msg {
	heard := make(chan *nats.Msg, 1024)
	r.army.Intercept(subject, func(request *nats.Msg, reply []byte) {
		heard <- request
		respond(request, reply)
	})
	return heard
}

// hold is overhear for replies that wait until they are released.
func (r *rig) hold(subject string) (heard <-chan *nats.Msg, release func()) {
	released := make(chan struct{})
	return r.overhear(subject, func(request *nats.Msg, reply []byte) {
		go func() {
			<-released
			standin.Deliver(request, reply)
		}()
	}), func() { close(released) }
}

func next[T any](t testing.TB, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(testbed.Patience):
		t.Fatal("gave up waiting")
	}
	return value
}

// A caller shares no limit, job or write with any other.
type caller struct {
	rig      *rig
	grant    access.Grant
	ctx      context.Context
	trace    mcp.Trace
	overhead int // what the protocol adds to a result, in bytes
	notified func()
	away     bool // responses are not delivered
}

func (r *rig) caller(adjust ...func(*access.Limits)) caller {
	limits := access.Limits{Rate: 1e8, Writes: 1e8, Calls: 64, ResultBytes: 8000, Timeout: testbed.Patience}
	for _, apply := range adjust {
		apply(&limits)
	}
	grant := access.Grant{Name: fmt.Sprint("caller", r.callers.Add(1)), Tools: access.All, Meter: access.NewMeter(limits)}
	return caller{rig: r, grant: grant, ctx: context.Background(), overhead: 60}
}

// impatient is for calls that are meant to time out. It leaves a busy machine time to send them.
func impatient(l *access.Limits) { l.Timeout = time.Second }

func room(size int) func(*access.Limits) { return func(l *access.Limits) { l.ResultBytes = size } }

// An output keeps what a call has to say.
type output struct {
	caller  caller
	last    tools.Result
	data    jsontext.Value
	encoded []byte
}

func (o *output) Encode(r tools.Result) []byte {
	o.last, o.data = r, nil
	o.encoded = testbed.Must(jsontext.AppendQuote(o.encoded[:0], r.Text))
	textEnd := len(o.encoded)
	if appender, ok := r.Data.(tools.Appender); ok {
		o.encoded = appender.AppendJSON(o.encoded)
	} else if r.Data != nil {
		o.encoded = append(o.encoded, encode(r.Data)...)
	}
	if r.Data != nil {
		o.data = o.encoded[textEnd:]
	}
	return append(o.encoded, make([]byte, o.caller.overhead)...)
}

func (o *output) Progress() {
	if o.caller.notified != nil {
		o.caller.notified()
	}
}

// run reports false when the call was refused.
func (o *output) run(tool string, arguments jsontext.Value) bool {
	c := &o.caller
	reply, refusal := c.rig.box.Run(c.ctx, tools.Call{
		Tool: tools.Find(tool), Arguments: arguments, Grant: c.grant, TraceParent: c.trace.Parent, TraceState: c.trace.State,
		Encode: o.Encode, Progress: o.Progress, Started: c.rig.monitor.CallStarted,
	})
	if refusal != nil {
		return false
	}
	c.rig.monitor.CallEnded(c.grant.Name, "", reply.Call)
	if reply.Delivered != nil && !c.away {
		reply.Delivered()
	}
	return true
}

type result struct {
	outcome string // "ok", a reason, or "no_result"
	text    string
	data    jsontext.Value
	encoded string
}

func (r result) String() string { return r.encoded }

func (c caller) call(tool, arguments string) result {
	out := &output{caller: c}
	if !out.run(tool, jsontext.Value(arguments)) {
		return result{outcome: "no_result"}
	}
	r := result{"ok", out.last.Text, out.data, string(out.encoded)}
	if out.last.IsError {
		r.outcome, _, _ = strings.Cut(r.text, ":")
	}
	return r
}

func (c caller) callUsual(tool string) result { return c.call(tool, usualArguments[tool]) }

func (c caller) start(tool, arguments string) <-chan result {
	ended := make(chan result, 1)
	go func() { ended <- c.call(tool, arguments) }()
	return ended
}

// A reporter is a *testing.T or a *rapid.T.
type reporter interface {
	Helper()
	Fatalf(format string, values ...any)
}

func (r result) want(t reporter, outcome string, phrases ...string) result {
	t.Helper()
	if r.outcome != outcome {
		t.Fatalf("want %s, got %s: %v", outcome, r.outcome, r)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.text, phrase) {
			t.Fatalf("want %q in %q", phrase, r.text)
		}
	}
	return r
}

func wantJSON(t reporter, got []byte, want string) {
	t.Helper()
	a, b := jsontext.Value(bytes.Clone(got)), jsontext.Value(want)
	if a.Canonicalize() != nil || b.Canonicalize() != nil || !bytes.Equal(a, b) {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func decode[T any](t reporter, encoded []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(encoded, &value); err != nil {
		t.Fatalf("%v: %s", err, encoded)
	}
	return value
}

func encode(value any) string {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// logSoFar waits for the lines that are still to be written.
func (r *rig) logSoFar() string {
	marker := rand.Text()
	r.monitor.Log().Info(marker)
	testbed.Eventually(r.t, "the log is written", func() bool { return strings.Contains(r.log.String(), marker) })
	return r.log.String()
}
