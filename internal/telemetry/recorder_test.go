package telemetry

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"aipibridge/internal/outcome"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus/testutil"
)

var someTools = []string{"roll", "create"}

func recordTo(log io.Writer) *Recorder {
	return New(slog.New(slog.NewJSONHandler(log, nil)), Build{Version: "1.2.3", Commit: "abc"}, someTools)
}

func call(r *Recorder, c Call) {
	r.CallStarted()
	r.CallEnded(c)
}

type line struct {
	Level      string `json:"level"`
	Msg        string `json:"msg"`
	Caller     string `json:"caller"`
	Reason     string `json:"reason"`
	ClientName string `json:"client_name"`
	Suppressed int    `json:"suppressed"`
}

// drain returns the lines logged since it was last called.
func drain(t *testing.T, log *bytes.Buffer) []line {
	t.Helper()
	var lines []line
	for text := range bytes.Lines(log.Bytes()) {
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			t.Fatalf("%v in %q", err, text)
		}
		lines = append(lines, l)
	}
	log.Reset()
	return lines
}

// series returns one family's counters or gauges by their label values, in the order of the labels' names.
func series(t *testing.T, r *Recorder, name string) map[string]float64 {
	t.Helper()
	families, err := r.Metrics().Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		if family.GetName() != prefix+name {
			continue
		}
		for _, m := range family.GetMetric() {
			var labels []string
			for _, label := range m.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			values[strings.Join(labels, " ")] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return values
}

func wantSeries(t *testing.T, r *Recorder, name, labels string, want float64) {
	t.Helper()
	if got, ok := series(t, r, name)[labels]; !ok || got != want {
		t.Errorf("%s{%s} = %v (exists: %v), want %v", name, labels, got, ok, want)
	}
}

func TestSeriesForAlertsExistFromStartUp(t *testing.T) {
	r := recordTo(io.Discard)
	wantSeries(t, r, "tool_calls_total", "outcome_unknown create", 0)
	wantSeries(t, r, "refusals_total", "invalid_token", 0)
	wantSeries(t, r, "nats_errors_total", "publish_denied", 0)
	wantSeries(t, r, "nats_connected", "", 0)
	wantSeries(t, r, "last_reload_successful", "callers", 1)
	if problems, err := testutil.GatherAndLint(r.Metrics()); err != nil || len(problems) > 0 {
		t.Errorf("against Prometheus's conventions: %v, %v", problems, err)
	}
}

func TestNATSStateLogsChangesOnly(t *testing.T) {
	var log bytes.Buffer
	r := recordTo(&log)
	for _, connected := range []bool{false, false, true, true, false, false} {
		r.NATSState(connected, "nats://localhost:4222")
	}
	down, up := line{Level: "WARN", Msg: "nats disconnected"}, line{Level: "INFO", Msg: "nats connected"}
	if got := drain(t, &log); !slices.Equal(got, []line{down, up, down}) {
		t.Errorf("logged %v", got)
	}
	wantSeries(t, r, "nats_disconnects_total", "", 1)
	wantSeries(t, r, "nats_connected", "", 0)
}

func TestEverythingAtOnce(t *testing.T) {
	r := recordTo(io.Discard)
	r.ListStreamsWith(func() []Stream {
		r.Refused(Refusal{Reason: outcome.NoRoute}) // would deadlock if the list were read under the lock
		return nil
	})
	var workers sync.WaitGroup
	for i := range 8 {
		workers.Go(func() {
			for range 100 {
				call(r, Call{Caller: fmt.Sprint(i % 2), Tool: "roll", Outcome: outcome.OK})
				r.Connected(Client{Name: fmt.Sprint(i)})
				r.NATSState(i%2 == 0, "")
				r.Status()
			}
		})
	}
	workers.Wait()
	wantSeries(t, r, "calls_total", "1 ok roll", 400)
	wantSeries(t, r, "refusals_total", "not_found", 800)
}
