package telemetry

import (
	"bytes"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/outcome"
)

const create = "gtd_task_create"

func TestASettledWriteIsNoLongerAFaultInWhicheverOrderItIsHeard(t *testing.T) {
	w := Write{Caller: "aipi", Tool: create, CorrelationID: "first"}
	events := map[rune]func(*Recorder){
		'u': func(r *Recorder) { r.WriteUnknown(w, time.Now()) },
		'c': func(r *Recorder) { call(r, Call{Tool: create, Outcome: outcome.Unknown, CorrelationID: "first"}) },
		'r': func(r *Recorder) {
			call(r, Call{Tool: create, Outcome: outcome.Unknown, CorrelationID: "second", RepeatOf: "first"})
		},
		's': func(r *Recorder) { r.WriteSettled(w, outcome.OK, outcome.ByLook) },
	}
	for _, order := range []string{"ucrs", "uscr", "sucr", "ucsur"} {
		r := New(slog.New(slog.DiscardHandler), Build{}, []string{create})
		for _, event := range order {
			events[event](r)
		}
		s := r.Status()
		for _, e := range slices.Concat(s.Calls, s.Failures) {
			if e.SettledAs == nil || *e.SettledAs != outcome.OK || e.Remedy != "" {
				t.Errorf("%s: %+v", order, e)
			}
		}
		if charted := s.Tools[0].Slots[slotCount-1].Outcomes; !maps.Equal(charted, map[string]int{"ok": 2}) || s.UnknownWriteCount != 0 {
			t.Errorf("%s: charted %v, with %d unknown", order, charted, s.UnknownWriteCount)
		}
		wantSeries(t, r, "writes_settled_late_total", "ok "+create, 1)
	}
}

func TestAnUnknownWriteAgesUntilItIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		r := recordTo(&log)
		older, newer := Write{Tool: create, CorrelationID: "older"}, Write{Tool: create, CorrelationID: "newer"}
		r.WriteUnknown(older, time.Now().Add(-time.Minute))
		r.WriteUnknown(newer, time.Now())
		time.Sleep(time.Second)
		r.WriteUnknown(older, time.Now())
		wantSeries(t, r, "writes_unknown", create, 2)
		wantSeries(t, r, "oldest_unknown_write_age_seconds", create, 61)

		r.WriteAbandoned(older)
		wantSeries(t, r, "oldest_unknown_write_age_seconds", create, 1)
		wantSeries(t, r, "writes_abandoned_total", create, 1)
		wantSeries(t, r, "writes_settled_late_total", "ok "+create, 0)
		if s := r.Status(); s.UnknownWriteCount != 1 || len(s.AbandonedWrites) != 1 || s.AbandonedWrites[0].Write != older {
			t.Errorf("unknown %v, abandoned %v", s.UnknownWrites, s.AbandonedWrites)
		}
		if got := drain(t, &log); !slices.Equal(got, []line{{Level: "WARN", Msg: "write stays unknown"}}) {
			t.Errorf("logged %v", got)
		}
	})
}
