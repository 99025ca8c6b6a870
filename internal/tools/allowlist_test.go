package tools_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"pgregory.net/rapid"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/mcp"
	"aipibridge/internal/standin"
	"aipibridge/internal/tools"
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

var (
	strayText = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"bridge.task.update", "bridge.project.create", ">", "*", "a\r\nPUB bridge.task.update 2\r\n{}\r\n", `","tenant_id":"x`,
		`{"tenant_id":"x"}`, `[{"user_id":"x"}]`, "active", "high", "7", "d6", taskID,
	}))
	strayName = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"tenant_id", "user_id", "subject", "reply", "job_id", "filters", "sort", "due_date", "project_id", "Title", "title\x00", "headers",
	}))
	strayValue = rapid.OneOf(
		rapid.Map(strayText, func(text string) string { return encode(text) }),
		rapid.Map(rapid.SliceOfN(strayText, 0, 3), func(texts []string) string { return encode(texts) }),
		rapid.Map(rapid.MapOfN(strayName, strayText, 0, 2), func(object map[string]string) string { return encode(object) }),
		rapid.SampledFrom([]string{"null", "true", "3", "-1", "0.5"}),
	)
)

func TestNoInputLeavesTheAllowlist(t *testing.T) {
	t.Parallel()
	if got, want := slices.Sorted(slices.Values(botarmy.Subjects())), slices.Sorted(maps.Keys(allowedKeys)); !slices.Equal(got, want) {
		t.Fatalf("the subjects are %v, want %v", got, want)
	}
	r := newRig(t, standin.Options{Conditions: standin.Conditions{DirectDocs: true}})
	r.answer(chat, `{"response":"At once."}`)
	r.answer(create, fill(`{"ok":true,"data":PROOF}`, create))
	watcher := r.broker.Connect()
	traffic, err := watcher.SubscribeSync(">")
	if err != nil || watcher.Flush() != nil {
		t.Fatal("cannot watch the broker:", err)
	}
	// The marker follows all else that the bridge has sent.
	sent := func(t reporter) (requests []*nats.Msg) {
		if err := r.client.Conn().Publish("marker", nil); err != nil {
			t.Fatalf("%v", err)
		}
		for {
			switch m, err := traffic.NextMsg(testbed.Patience); {
			case err != nil:
				t.Fatalf("%v", err)
			case m.Subject == "marker":
				return requests
			case !strings.HasPrefix(m.Subject, "_INBOX."):
				requests = append(requests, m)
			}
		}
	}

	for _, tool := range tools.Catalogue() {
		reached := 0
		declared := slices.Sorted(maps.Keys(tool.Schema().Properties))
		rapid.Check(t, func(t *rapid.T) {
			arguments := decode[map[string]jsontext.Value](t, []byte(usualArguments[tool.Name]))
			for name, value := range rapid.MapOfN(rapid.OneOf(strayName, rapid.SampledFrom(declared)), strayValue, 0, 4).Draw(t, "arguments") {
				arguments[name] = jsontext.Value(value)
			}
			c := r.caller()
			c.trace = mcp.NewTrace(traceParent, strayText.Draw(t, "tracestate"))
			got := c.call(tool.Name, encode(arguments))
			requests := sent(t)
			if got.outcome == "no_result" || (got.outcome == invalid) != (len(requests) == 0) {
				t.Fatalf("%d requests for %v", len(requests), got)
			}
			own := 0
			for _, request := range requests {
				subject := subjectOf[tool.Name]
				// Only reading the tasks takes several requests.
				if reads := request.Subject == standin.SubjectList || request.Subject == standin.SubjectSearch; reads && (tool.Name == search || tool.Name == complete || tool.Name == list && request.Subject == standin.SubjectList) {
					subject = request.Subject
				} else if own++; own > 1 {
					t.Fatalf("%d requests for %v", len(requests), got)
				}
				if request.Subject == subjectOf[tool.Name] {
					reached++
				}
				wantAllowed(t, request, subject)
			}
		})
		if reached == 0 {
			t.Errorf("no drawn call of %s was sent", tool.Name)
		}
	}

	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"gtd_task_update", "bridge.task.update", "bridge.task.list", "GTD_TASK_LIST", list + " ", ""}).Draw(t, "tool")
		if got := r.caller().call(name, `{"subject":"bridge.task.update"}`); got.outcome != "no_result" || len(sent(t)) > 0 {
			t.Fatalf("%q is taken for a tool: %v", name, got)
		}
	})

	// A job's id is Bot Army's input, and chooses no subject either.
	r.answer(chat, `{"job_id":"x\",\"tenant_id\":\"y bridge.task.update","status":"accepted"}`)
	r.caller().callUsual(chat).want(t, notFound)
	wantAllowed(t, sent(t)[1], standin.SubjectJobStatus)
}

func wantAllowed(t reporter, request *nats.Msg, subject string) {
	t.Helper()
	if request.Subject != subject || !strings.HasPrefix(request.Reply, "_INBOX.") {
		t.Fatalf("a request for %s went to %s, with replies to %s", subject, request.Subject, request.Reply)
	}
	for name := range request.Header {
		if !slices.Contains([]string{"x-correlation-id", "traceparent", "tracestate"}, name) {
			t.Fatalf("header %q was sent", name)
		}
	}
	var walk func(prefix string, object []byte)
	walk = func(prefix string, object []byte) {
		for key, value := range decode[map[string]jsontext.Value](t, object) {
			if !slices.Contains(allowedKeys[subject], prefix+key) || value.Kind() == 'n' {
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
