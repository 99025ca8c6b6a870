package monitor

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/outcome"
)

func TestAFloodPushesNoOtherKindOffThePage(t *testing.T) {
	m := New(io.Discard, Build{})
	defer m.Close()
	m.Refused(Event{Reason: outcome.InvalidToken})
	m.CallEnded("aipi", "sse", outcome.Call{Tool: "gtd_task_create", Outcome: outcome.Timeout})
	for i := range 10 * maxRecent {
		m.Refused(Event{Reason: outcome.NoRoute, Client: fmt.Sprint("2001:db8::", i)})
		m.Refused(Event{Reason: outcome.MissingToken})
		m.CallEnded("aipi", "sse", outcome.Call{Tool: "random_roll", Outcome: outcome.OK})
	}
	shown := map[string]int{}
	for _, e := range m.status().Events {
		shown[string(e.Reason)+string(e.Outcome)] += 1 + e.Earlier
	}
	want := map[string]int{"invalid_token": 1, "timeout": 1, "not_found": maxRecentOfKind, "ok": maxRecentOfKind, "missing_token": 10 * maxRecent}
	if fmt.Sprint(shown) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", shown, want)
	}
}

func TestAFloodHidesNoOtherKindFromTheLogAndIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testbed.Transcript
		m := New(&log, Build{})
		for range lineBurst + 100 {
			m.Refused(Event{Reason: outcome.NoRoute})
		}
		m.Refused(Event{Reason: outcome.InvalidToken})
		time.Sleep(time.Second)
		m.Refused(Event{Reason: outcome.NoRoute})
		m.Close()
		for text, want := range map[string]int{`"not_found"`: lineBurst + 1, `"invalid_token"`: 1, `"suppressed":100`: 1} {
			if got := strings.Count(log.String(), text); got != want {
				t.Errorf("%d lines have %s, want %d", got, text, want)
			}
		}
	})
}

func TestCallersAfterTheFirstHundredShareALabel(t *testing.T) {
	m := New(io.Discard, Build{})
	defer m.Close()
	for i := range maxLabelledCallers + 5 {
		m.CallEnded(fmt.Sprint("caller", i), "sse", outcome.Call{Tool: "random_roll", Outcome: outcome.OK})
	}
	page := request(m.Handler("localhost:1"), "GET", "localhost", "/metrics").Body.String()
	if others := testbed.Metric(t, page, "aipi_bridge_calls_total", "caller", "(other)"); others != 5 {
		t.Errorf("%v calls are counted for the others", others)
	}
}
