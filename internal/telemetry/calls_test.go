package telemetry

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/outcome"
)

func TestACallIsCountedLoggedAndRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		r := recordTo(&log)
		r.CallStarted()
		wantSeries(t, r, "calls_in_flight", "", 1)
		c := Call{
			Caller: "aipi", Tool: "create", Transport: "sse", Outcome: outcome.Unknown, Detail: "no reply",
			CorrelationID: "c1", Repeat: true, Duration: 3 * time.Millisecond, Backend: 2 * time.Millisecond,
		}
		r.CallEnded(c)

		want := `"level":"WARN","msg":"call","tool":"create","outcome":"outcome_unknown","caller":"aipi","transport":"sse",` +
			`"correlation_id":"c1","duration_us":3000,"backend_us":2000,"repeat":true,"detail":"no reply"}` + "\n"
		if _, got, _ := strings.Cut(log.String(), ","); got != want {
			t.Errorf("logged %s\nwant   %s", got, want)
		}
		wantSeries(t, r, "calls_in_flight", "", 0)
		wantSeries(t, r, "calls_total", "aipi outcome_unknown create", 1)
		wantSeries(t, r, "tool_calls_total", "outcome_unknown create", 1)
		wantSeries(t, r, "repeats_merged_total", "create", 1)
		wantSeries(t, r, "backend_duration_seconds", "create", 1)

		entries := []CallEntry{{At: time.Now(), Call: c, Remedy: outcome.Unknown.Remedy()}}
		if s := r.Status(); !slices.Equal(s.Calls, entries) || !slices.Equal(s.Failures, entries) {
			t.Errorf("calls %v and failures %v, want %v", s.Calls, s.Failures, entries)
		}
	})
}

func TestACallThatSentNothingHasNoBackendLatency(t *testing.T) {
	r := recordTo(io.Discard)
	call(r, Call{Caller: "aipi", Tool: "roll", Outcome: outcome.InvalidArguments, Duration: time.Millisecond})
	wantSeries(t, r, "call_duration_seconds", "roll", 1)
	wantSeries(t, r, "backend_duration_seconds", "roll", 0)
}

func TestSeriesAreBoundedButNoCallGoesUncounted(t *testing.T) {
	var log bytes.Buffer
	r := recordTo(&log)
	for i := range 1000 {
		call(r, Call{Caller: fmt.Sprint("caller-", i), Tool: "roll", Outcome: outcome.OK})
	}
	if lines := drain(t, &log); len(lines) != 1000 || lines[999].Caller != "caller-999" {
		t.Errorf("%d lines, want one that names each caller", len(lines))
	}
	call(r, Call{Caller: "caller-0", Tool: "made-up", Outcome: outcome.OK})
	call(r, Call{Caller: "caller-0", Tool: "roll", Outcome: outcome.InternalError})

	if got := len(series(t, r, "calls_total")); got != maxLabelledCallers+2 {
		t.Errorf("%d series", got)
	}
	wantSeries(t, r, "calls_total", "(other) ok roll", 1000-maxLabelledCallers)
	wantSeries(t, r, "calls_total", "caller-0 internal_error roll", 1)
}

func TestSuccessesDoNotPushAFailureOut(t *testing.T) {
	r := recordTo(io.Discard)
	call(r, Call{Tool: "roll", Outcome: outcome.Timeout})
	for i := range 3 * ringSize {
		call(r, Call{Tool: "roll", Outcome: outcome.OK, Duration: time.Duration(i)})
	}
	s := r.Status()
	if len(s.Calls) != ringSize || s.Calls[0].Duration != 3*ringSize-1 || s.Calls[ringSize-1].Duration != 2*ringSize {
		t.Errorf("calls are not the latest, newest first: %v", s.Calls)
	}
	if len(s.Failures) != 1 || s.Failures[0].Outcome != outcome.Timeout {
		t.Errorf("failures: %v", s.Failures)
	}
}

func TestTheChartMovesWithTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := recordTo(io.Discard)
		chart := func() (filled []string) {
			for i, slot := range r.Status().Tools[0].Slots {
				if len(slot.Outcomes) > 0 {
					filled = append(filled, fmt.Sprint(i, slot))
				}
			}
			return filled
		}
		call(r, Call{Tool: "roll", Outcome: outcome.OK, Duration: time.Second})
		call(r, Call{Tool: "roll", Outcome: outcome.Timeout, Duration: 8 * time.Second})
		time.Sleep(2 * slotWidth)
		call(r, Call{Tool: "roll", Outcome: outcome.OK, Duration: time.Second})
		if got, want := chart(), []string{"27 {map[ok:1 timeout:1] 9s 8s}", "29 {map[ok:1] 1s 1s}"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}

		time.Sleep(slotCount * slotWidth)
		if got := chart(); got != nil {
			t.Errorf("old slots still show: %q", got)
		}
		call(r, Call{Tool: "roll", Outcome: outcome.Rejected})
		if got, want := chart(), []string{"29 {map[rejected:1] 0s 0s}"}; !slices.Equal(got, want) {
			t.Errorf("a slot used again: got %q, want %q", got, want)
		}
	})
}
