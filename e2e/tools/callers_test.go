package tools_test

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	roll    = "random_roll"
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

// briefTimeout is for calls that are meant to time out. It outlasts a stall of a busy machine, so that they are sent first.
const briefTimeout = "2500ms"

// A callersRig hands out callers that share no limit, job or write, so that one bridge serves a whole table.
type callersRig struct {
	*testbed.Rig
	patient, brief atomic.Int64 // how many of each are taken
}

func startWithCallers(t testing.TB, army standin.Options) *callersRig {
	callers := map[string]string{}
	for i := 1; i <= 100; i++ {
		callers[fmt.Sprint("patient", i)] = "tools: all, timeout: 20s"
		callers[fmt.Sprint("brief", i)] = "tools: all, timeout: " + briefTimeout
	}
	return &callersRig{Rig: testbed.StartRig(t, testbed.Options{Army: army, Callers: callers, Env: testbed.Env{"TZ": zone}, Unlimited: true})}
}

func (rig *callersRig) caller() toolCaller {
	return toolCaller{rig.As(fmt.Sprint("patient", rig.patient.Add(1))), rig.T}
}

func (rig *callersRig) impatient() toolCaller {
	return toolCaller{rig.As(fmt.Sprint("brief", rig.brief.Add(1))), rig.T}
}

// answer makes the tool's responder send this body.
func (rig *callersRig) answer(tool, body string) {
	rig.Army.Intercept(subjectOf[tool], standin.Replace(body))
}

// overhear returns the requests on a subject, each before it is passed to respond.
func (rig *callersRig) overhear(subject string, respond standin.Interceptor) <-chan *nats.Msg {
	heard := make(chan *nats.Msg, 1024)
	rig.Army.Intercept(subject, func(request *nats.Msg, reply []byte) {
		heard <- request
		respond(request, reply)
	})
	return heard
}

func receive[T any](t testing.TB, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(testbed.Patience):
		t.Fatal("gave up waiting")
	}
	return value
}

// A toolCaller is a client whose results keep their JSON.
type toolCaller struct {
	*testbed.Client
	t testing.TB
}

type rawResult struct {
	testbed.Result
	raw  string         // the whole response
	data jsontext.Value // its structuredContent
}

func (r rawResult) String() string { return r.raw }

func (c toolCaller) Call(tool, arguments string) rawResult {
	c.t.Helper()
	return rawResultOf(c.t, c.RPC("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)))
}

func rawResultOf(t testing.TB, response testbed.Message) rawResult {
	t.Helper()
	return rawResult{response.ToolResult(t), response.Raw, decode[map[string]jsontext.Value](t, response.Result)["structuredContent"]}
}

func (c toolCaller) callUsual(tool string) rawResult { return c.Call(tool, usualArguments[tool]) }

func (r rawResult) Want(t testing.TB, outcome string, phrases ...string) rawResult {
	t.Helper()
	r.Result.Want(t, outcome, phrases...)
	return r
}

// atOnce runs a subtest for each row, all together. It is for rows that only wait,
// of which t.Parallel would run no more at a time than there are cores.
func atOnce[Row any](t *testing.T, rows []Row, check func(t *testing.T, n int, row Row)) {
	var running sync.WaitGroup
	for n, row := range rows {
		running.Go(func() { t.Run(fmt.Sprint(n), func(t *testing.T) { check(t, n, row) }) })
	}
	running.Wait()
}

func wantJSON(t testing.TB, got []byte, want string) {
	t.Helper()
	a, b := jsontext.Value(bytes.Clone(got)), jsontext.Value(want)
	if a.Canonicalize() != nil || b.Canonicalize() != nil || !bytes.Equal(a, b) {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func decode[T any](t testing.TB, encoded []byte) (value T) {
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
