package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/access"
	"aipibridge/internal/standin"
)

// These time a call from its arguments to its result. The broker and a
// responder that does no work share the process, so they count too.

func BenchmarkDiceRoll(b *testing.B) {
	benchmark(b, 8000, roll, `{"notation":"2d6"}`, `{"ok":true,"data":{"notation":"2d6","rolls":[6,5],"modifier":0,"total":11}}`, "11")
}

func BenchmarkFiftyTasks(b *testing.B) {
	tasks := make([]string, 50)
	for i := range tasks {
		tasks[i] = fmt.Sprintf(`{"id":%q,"title":"Oil the garden gate, hinge %d","description":%q,"status":"active","priority":"high",`+
			`"context":"next","labels":["home","garden"],"due_date":"2026-03-01","completed_at":null,"created_at":"2026-01-02T03:04:05",`+
			`"updated_at":"2026-01-02T03:04:05","project_id":null,"goal_id":null,"tenant_id":%q,"user_id":%q}`,
			numberedID(i), i, strings.Repeat("It squeaks. ", 6), standin.TenantID, standin.UserID)
	}
	reply := `{"ok":true,"data":{"tasks":[` + strings.Join(tasks, ",") + `],"total_count":50,"limit":50,"offset":0}}`
	b.Run("whole", func(b *testing.B) { benchmark(b, access.MaxResultBytes, list, `{"limit":50}`, reply, "50 tasks:") })
	b.Run("in 8000 bytes", func(b *testing.B) { benchmark(b, 8000, list, `{"limit":50}`, reply, "For more") })
}

func benchmark(b *testing.B, resultBytes int, tool, arguments, reply, phrase string) {
	r := newRig(b, standin.Options{Absent: []string{subjectOf[tool]}})
	responder, encoded := r.broker.Connect(), []byte(reply)
	if _, err := responder.Subscribe(subjectOf[tool], func(m *nats.Msg) { standin.Deliver(m, encoded) }); err != nil || responder.Flush() != nil {
		b.Fatal("cannot listen:", err)
	}
	c := r.caller(room(resultBytes))
	want := c.call(tool, arguments).want(b, "ok", phrase).encoded
	out, object := &output{caller: c}, []byte(arguments)
	b.ReportAllocs()
	for b.Loop() {
		if out.run(tool, object); string(out.encoded) != want {
			b.Fatalf("got %s", out.encoded)
		}
	}
	b.ReportMetric(float64(len(reply)), "reply-bytes")
}

// Each input is built to be slow, at a quarter of the default body limit and at the
// limit, so that time which grows faster than the input shows.
func BenchmarkSlowInputs(b *testing.B) {
	r := newRig(b, standin.Options{Conditions: standin.Conditions{OldChat: true}})
	r.answer(create, fill(`{"ok":true,"data":PROOF}`, create))
	for _, row := range []struct{ tool, arguments, unit string }{
		{create, `{"title":"T","description":%s}`, "<!--a>"},
		{create, `{"title":"T","labels":%s}`, "'a "},
		{create, `{"title":"T","labels":%s}`, "“,"},
		{create, `{"title":"T","due_date":%s}`, "in 1 "},
		{search, `{"query":%s}`, "a "},
		{complete, `{"task_id":%s}`, "7"},
		{chat, `{"query":%s}`, "e\u0301\u0323.… "},
		{roll, `{"notation":%s}`, " "},
		{roll, `{"notation":%s}`, "+1"},
	} {
		for _, size := range []int{16_000, 64_000} {
			b.Run(fmt.Sprintf("%s/%q/%d", row.tool, row.unit, size), func(b *testing.B) {
				c, arguments := r.caller(), fmt.Sprintf(row.arguments, encode(strings.Repeat(row.unit, size/len(row.unit))))
				for b.Loop() {
					if got := c.call(row.tool, arguments); got.outcome != "ok" && got.outcome != invalid {
						b.Fatal(got)
					}
				}
			})
		}
	}
}
