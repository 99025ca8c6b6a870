package tools_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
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
	"aipibridge/internal/natsclient"
	"aipibridge/internal/standin"
	"aipibridge/internal/telemetry"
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

// A rig is the tools between their real neighbours: the MCP layer, whose encoding
// decides a result's size, and a broker with the stand-in on it.
type rig struct {
	t       testing.TB
	broker  *testbed.Broker
	army    *standin.Army
	client  *natsclient.Client
	writes  *ledger.Ledger
	server  *mcp.Server
	log     logBuffer
	callers atomic.Int64
}

func newRig(t testing.TB, options standin.Options) *rig {
	r := &rig{t: t, broker: testbed.StartBroker(t)}
	r.army = r.broker.StartArmy(options)
	var log slog.Handler = slog.NewJSONHandler(&r.log, nil)
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		log = slog.DiscardHandler
	}
	recorder := telemetry.New(slog.New(log), telemetry.Build{}, access.All.Names())
	r.client = natsclient.New(natsclient.Options{URL: r.broker.URL, InboxPrefix: "_INBOX"}, recorder)
	r.client.Start()
	t.Cleanup(r.client.Close)
	testbed.Eventually(t, "the bridge is on the broker", r.client.Connected)

	writes, err := ledger.Open(ledger.Options{Window: 2 * time.Minute, Recorder: recorder})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ended, end := context.WithCancel(context.Background())
		end()
		_ = writes.Close(ended) // some writes are never answered
	})
	r.writes, r.server = writes, mcp.NewServer(tools.New(botarmy.New(r.client, recorder), writes, recorder), recorder, "1.0.0")
	return r
}

type logBuffer struct {
	mu    sync.Mutex
	lines strings.Builder
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.Write(line)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.String()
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
	revision string
	id       string // as JSON
	meta     string // members of _meta, each followed by a comma
	notified func()
	away     bool // responses are not delivered
}

func (r *rig) caller(adjust ...func(*access.Limits)) caller {
	limits := access.Limits{Rate: 1e8, Writes: 1e8, Calls: 64, ResultBytes: 8000, Timeout: testbed.Patience}
	for _, apply := range adjust {
		apply(&limits)
	}
	grant := access.Grant{Name: fmt.Sprint("caller", r.callers.Add(1)), Tools: access.All, Meter: access.NewMeter(limits)}
	return caller{rig: r, grant: grant, ctx: context.Background(), revision: "2025-11-25", id: "1"}
}

// impatient is for calls that are meant to time out. It leaves a busy machine time to send them.
func impatient(l *access.Limits) { l.Timeout = time.Second }

func room(size int) func(*access.Limits) { return func(l *access.Limits) { l.ResultBytes = size } }

func (c caller) request(tool, arguments string) ([]byte, mcp.Peer) {
	peer := mcp.Peer{Grant: c.grant, Transport: mcp.Streamable, Headers: mcp.Headers{Revision: []string{c.revision}}}
	if c.revision == mcp.Revisions[0] {
		c.meta += `"io.modelcontextprotocol/protocolVersion":"` + c.revision + `","io.modelcontextprotocol/clientCapabilities":{},`
		peer.Headers.Method, peer.Headers.Name = []string{"tools/call"}, []string{tool}
	}
	if c.meta != "" {
		arguments += `,"_meta":{` + strings.TrimSuffix(c.meta, ",") + "}"
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, c.id, tool, arguments), peer
}

type sink struct {
	caller   caller
	response []byte
}

func (s *sink) Notify([]byte) { s.caller.notified() }

func (s *sink) Respond(message []byte, delivered func()) {
	s.response = append(s.response[:0], message...)
	if delivered != nil && !s.caller.away {
		delivered()
	}
}

func (s *sink) exchange(body []byte, peer mcp.Peer) {
	exchange, refused := s.caller.rig.server.Read(body, peer)
	if refused != nil {
		s.response = fmt.Appendf(nil, "refused: %+v", refused)
		return
	}
	exchange.Begin(s.caller.ctx)
	exchange.Finish(s)
}

type result struct {
	outcome string // "ok", a reason, or "no_result"
	text    string
	data    jsontext.Value
	encoded string
}

func (r result) String() string { return r.encoded }

func (c caller) call(tool, arguments string) result {
	out := &sink{caller: c}
	out.exchange(c.request(tool, arguments))
	var response struct {
		Result struct {
			Content []struct {
				Text string `json:"text"`
			} `json:"content"`
			IsError bool           `json:"isError"`
			Data    jsontext.Value `json:"structuredContent"`
		} `json:"result"`
	}
	if json.Unmarshal(out.response, &response) != nil || len(response.Result.Content) != 1 {
		return result{outcome: "no_result", encoded: string(out.response)}
	}
	r := result{"ok", response.Result.Content[0].Text, response.Result.Data, string(out.response)}
	if response.Result.IsError {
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
