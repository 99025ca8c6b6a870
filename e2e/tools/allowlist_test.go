package tools_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var allowedKeys = map[string][]string{
	standin.SubjectChat:      {"query"},
	standin.SubjectJobStatus: {"job_id"},
	standin.SubjectList:      {"limit", "offset", "sort", "order"},
	standin.SubjectSearch:    {"query", "filters", "filters.status", "limit", "offset"},
	standin.SubjectCreate:    {"title", "description", "priority", "context", "labels", "due_date"},
	standin.SubjectComplete:  {"task_id"},
	standin.SubjectDocs:      {"query", "limit"},
	standin.SubjectRoll:      {"notation"},
}

const traceParent = "00-1f2e3d4c5b6a79880123456789abcdef-0123456789abcdef-01"

var (
	// reachableFrom lists the subjects that a tool may use beside its own.
	reachableFrom = map[string][]string{
		chat: {standin.SubjectJobStatus}, docs: {standin.SubjectJobStatus},
		search: {standin.SubjectList}, complete: {standin.SubjectList, standin.SubjectSearch},
	}
	strayNames = []string{"tenant_id", "user_id", "subject", "reply", "job_id", "filters", "sort", "project_id", "Title", "title\x00", "headers"}
	strayTexts = []string{
		"bridge.task.update", ">", "*", "a\r\nPUB bridge.task.update 2\r\n{}\r\n", `","tenant_id":"x`, `{"tenant_id":"x"}`,
		`[{"user_id":"x"}]`, "active", "high", "7", "d6", "門\u2028\\", taskID,
	}
)

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// strayArguments returns a tool's usual arguments, with up to four added or replaced at random.
func strayArguments(t *testing.T, random *rand.Rand, tool string) string {
	arguments := decode[map[string]any](t, []byte(usualArguments[tool]))
	declared := strings.Fields(declaredArguments[tool].required + " " + declaredArguments[tool].optional)
	for range random.IntN(5) {
		name, text := pick(random, strayNames...), pick(random, strayTexts...)
		value := pick[any](random, text, text, []string{text, name}, map[string]string{name: text}, pick[any](random, nil, true, 3, -1, 0.5))
		arguments[pick(random, name, pick(random, declared...))] = value
	}
	return encode(arguments)
}

func TestNoInputLeavesTheAllowlist(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{Tasks: oneTask.Tasks, Conditions: standin.Conditions{DirectDocs: true}})
	rig.answer(chat, `{"job_id":"x\",\"tenant_id\":\"y bridge.task.update","status":"accepted"}`) // nor does Bot Army's input
	watcher := rig.Broker.Connect()
	traffic := testbed.Must(watcher.SubscribeSync(">"))
	testbed.Check(t, watcher.Flush())
	const callsOfEach = 50
	atOnce(t, slices.Sorted(maps.Keys(subjectOf)), func(t *testing.T, n int, tool string) {
		random := rand.New(rand.NewPCG(1, uint64(n)))
		c := rig.caller()
		for range callsOfEach {
			c.Call(tool, strayArguments(t, random, tool))
		}
	})
	rig.Stop()
	testbed.Check(t, watcher.Flush())

	// The log tells which call a request belongs to.
	calls := map[string]testbed.LogLine{}
	for _, line := range rig.Log("call") {
		calls[line["correlation_id"]] = line
	}
	reached := map[string]bool{}
	for request, err := traffic.NextMsg(0); err == nil; request, err = traffic.NextMsg(0) {
		if strings.HasPrefix(request.Subject, "_INBOX.") {
			continue
		}
		call := calls[request.Header.Get("x-correlation-id")]
		if call == nil || call["outcome"] == invalid {
			t.Fatalf("%s was sent for the call %v", request.Data, call)
		}
		wantAllowed(t, request, append([]string{subjectOf[call["tool"]]}, reachableFrom[call["tool"]]...))
		reached[request.Subject] = true
	}
	if len(reached) != len(allowedKeys) || len(calls) != callsOfEach*len(subjectOf) {
		t.Errorf("%d calls with an id of their own reached only %v", len(calls), reached)
	}
}

func wantAllowed(t *testing.T, request *nats.Msg, subjects []string) {
	t.Helper()
	if !slices.Contains(subjects, request.Subject) || !strings.HasPrefix(request.Reply, "_INBOX.") {
		t.Fatalf("a request for %v went to %s, with replies to %s", subjects, request.Subject, request.Reply)
	}
	for name := range request.Header {
		if !slices.Contains([]string{"x-correlation-id", "traceparent", "tracestate"}, name) {
			t.Fatalf("header %q was sent", name)
		}
	}
	var walk func(prefix string, object []byte)
	walk = func(prefix string, object []byte) {
		for key, value := range decode[map[string]jsontext.Value](t, object) {
			if !slices.Contains(allowedKeys[request.Subject], prefix+key) || value.Kind() == 'n' {
				t.Fatalf("%s%s was sent in %s", prefix, key, request.Data)
			}
			switch value.Kind() {
			case '{':
				walk(prefix+key+".", value)
			case '[':
				decode[[]string](t, value)
			}
		}
	}
	walk("", request.Data)
}

func TestOnlyAValidTraceTravelsOn(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	for _, row := range []struct{ parent, state, wantParent, wantState string }{
		{traceParent, "vendor=a1,other=b2", traceParent, "vendor=a1,other=b2"},
		{traceParent, "", traceParent, ""},
		{traceParent, "a=1\r\ntenant_id: x", traceParent, ""},
		{traceParent, strings.Repeat("a", 513), traceParent, ""},
		{"", "vendor=a1", "", ""},
		{traceParent + "\n", "vendor=a1", "", ""},
		{strings.ToUpper(traceParent), "", "", ""},
		{"ff" + traceParent[2:], "", "", ""},
		{"00-00000000000000000000000000000000-0123456789abcdef-01", "", "", ""},
		{"00-1f2e3d4c5b6a79880123456789abcdef-0000000000000000-01", "", "", ""},
	} {
		heard := rig.overhear(standin.SubjectRoll, standin.Deliver)
		meta := encode(map[string]string{"traceparent": row.parent, "tracestate": row.state})
		rig.caller().RPC("tools/call", `{"name":"random_roll","arguments":{"notation":"d6"},"_meta":`+meta+`}`).ToolResult(t).Want(t, "ok")
		if header := receive(t, heard).Header; header.Get("traceparent") != row.wantParent || header.Get("tracestate") != row.wantState {
			t.Errorf("%+v: Bot Army got the headers %v", row, header)
		}
	}
}
