package tools_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"aipibridge/internal/access"
	"aipibridge/internal/mcp"
	"aipibridge/internal/standin"
)

const traceParent = "00-1f2e3d4c5b6a79880123456789abcdef-0123456789abcdef-01"

func TestTheWriteLimitCountsOnlyNewWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{Tasks: []standin.Task{{ID: taskID, Title: "Old"}}})
	twoAMinute := func(l *access.Limits) { l.Writes = 2 }
	c := r.caller(twoAMinute)
	c.call(create, `{}`).want(t, invalid)
	c.callUsual(create).want(t, "ok")
	c.callUsual(create).want(t, "ok", "is a repeat")
	c.callUsual(complete).want(t, "ok")

	c.call(create, `{"title":"One too many"}`).want(t, "rate_limited", "WRITE_LIMIT", "Nothing was sent. Try again in ")
	c.call(complete, `{"task_id":"`+otherID+`"}`).want(t, "rate_limited", "WRITE_LIMIT")
	if sent := r.army.Handled(standin.SubjectCreate) + r.army.Handled(standin.SubjectComplete); sent != 2 {
		t.Fatalf("%d writes were sent, want 2", sent)
	}
	c.callUsual(create).want(t, "ok", "is a repeat")
	c.callUsual(list).want(t, "ok")
	r.caller(twoAMinute).callUsual(create).want(t, "ok")
}

func TestCallsInFlightAreLimitedPerCaller(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	heard, release := r.hold(standin.SubjectRoll)
	twoAtOnce := func(l *access.Limits) { l.Calls = 2 }
	c := r.caller(twoAtOnce)
	first, second := c.start(roll, usualArguments[roll]), c.start(roll, usualArguments[roll])
	next(t, heard)
	next(t, heard)

	c.callUsual(create).want(t, "rate_limited", "MAX_CALLS", "Nothing was sent. Try again in 1s.")
	r.caller(twoAtOnce).callUsual(list).want(t, "ok", "No tasks.")
	release()
	next(t, first).want(t, "ok")
	next(t, second).want(t, "ok")
	c.callUsual(create).want(t, "ok")
}

func TestAPanicHarmsNoOtherCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{ChatTime: time.Hour})
	heard, release := r.hold(standin.SubjectRoll)
	c := r.caller(func(l *access.Limits) { l.Calls = 2 })
	bystander := c.start(roll, usualArguments[roll])
	next(t, heard)

	faulty := c.onProgress(func() { panic("a fault in the bridge") })
	if got := faulty.callUsual(chat).want(t, "internal_error"); strings.Contains(got.text, "a fault in the bridge") {
		t.Fatalf("the caller is told the panic's value: %v", got)
	}
	c.callUsual(list).want(t, "ok") // the panicked call gave back its place
	release()
	next(t, bystander).want(t, "ok")
	r.wantLogged(t, `"msg":"panicked"`, "a fault in the bridge", `"outcome":"internal_error"`)
}

func (c caller) onProgress(fn func()) caller {
	c.notified = fn
	return c
}

func (r *rig) wantLogged(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if log := r.logSoFar(); !strings.Contains(log, phrase) {
			t.Fatalf("want %s in the log: %s", phrase, log)
		}
	}
}

func TestACancelledWriteIsLoggedAsUnknownAndAReadAsCancelled(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	for tool, outcome := range map[string]string{create: unknown, list: "cancelled"} {
		heard := r.overhear(subjectOf[tool], standin.Drop)
		c := r.caller()
		ctx, cancel := context.WithCancel(t.Context())
		c.ctx = ctx
		ended := c.start(tool, usualArguments[tool])
		next(t, heard)
		cancel()
		next(t, ended)
		r.wantLogged(t, fmt.Sprintf(`"tool":%q,"outcome":%q`, tool, outcome))
	}
}

func TestACallThatIsCancelledBeforeItRunsSendsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	c := r.caller()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c.ctx = ctx
	for tool := range subjectOf {
		c.callUsual(tool)
	}
	r.wantNothingSent(t)
}

func TestEachCallHasACorrelationIDThatTheLogShares(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	polls := r.overhear(standin.SubjectJobStatus, standin.Deliver)
	seen := map[string]bool{}
	for tool, subject := range subjectOf {
		heard := r.overhear(subject, standin.Deliver)
		r.caller().callUsual(tool)
		header := next(t, heard).Header
		id := header.Get("x-correlation-id")
		if uuid.Validate(id) != nil || seen[id] || len(header) != 1 {
			t.Fatalf("%s sent the headers %v", tool, header)
		}
		seen[id] = true
		r.wantLogged(t, `"correlation_id":"`+id)
		if polled := tool == chat || tool == docs; polled && next(t, polls).Header.Get("x-correlation-id") != id {
			t.Fatal("a poll lacks its call's id")
		}
	}
}

func TestOnlyAValidTraceTravelsOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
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
		for _, tool := range []string{roll, create} {
			heard := r.overhear(subjectOf[tool], standin.Deliver)
			c := r.caller()
			c.trace = mcp.NewTrace(row.parent, row.state)
			c.callUsual(tool).want(t, "ok")
			if header := next(t, heard).Header; header.Get("traceparent") != row.wantParent || header.Get("tracestate") != row.wantState {
				t.Errorf("%+v: %s sent the headers %v", row, tool, header)
			}
		}
	}
}
