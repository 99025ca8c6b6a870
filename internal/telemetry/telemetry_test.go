package telemetry

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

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

func TestARefusalIsLoggedWithOnlyWhatItHas(t *testing.T) {
	for want, refusal := range map[string]Refusal{
		`"reason":"invalid_token","status":401,"client":"203.0.113.7","route":"/sse"}`: {
			Reason: outcome.InvalidToken, Status: 401, Route: "/sse", Client: netip.MustParseAddr("203.0.113.7"),
		},
		`"reason":"unknown_method","caller":"hall","transport":"sse","detail":"prompts/list"}`: {
			Reason: outcome.UnknownMethod, Caller: "hall", Transport: "sse", Detail: "prompts/list",
		},
	} {
		var log bytes.Buffer
		recordTo(&log).Refused(refusal)
		if !strings.HasSuffix(log.String(), want+"\n") {
			t.Errorf("logged %s, want it to end in %s", &log, want)
		}
	}
}

func TestAFloodOfRefusalsHidesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		r := recordTo(&log)
		vendor := Refusal{Reason: outcome.InvalidToken, Status: 401, Client: netip.MustParseAddr("203.0.113.7")}
		scanner := Refusal{Reason: outcome.NoRoute, Status: 404}
		for i := range 1000 {
			if i == 500 {
				r.Refused(vendor)
			}
			r.Refused(scanner)
		}

		wantSeries(t, r, "refusals_total", "not_found", 1000)
		wantSeries(t, r, "log_lines_suppressed_total", "refused", 1000-linesAtOnce)
		if lines := drain(t, &log); len(lines) != linesAtOnce+1 || lines[linesAtOnce].Reason != vendor.Reason.String() {
			t.Errorf("logged %v", lines)
		}
		want := []RefusalEntry{{time.Now(), 1000, scanner, outcome.NoRoute.Remedy()}, {time.Now(), 1, vendor, outcome.InvalidToken.Remedy()}}
		if got := r.Status().Refusals; !slices.Equal(got, want) {
			t.Errorf("history %v, want %v", got, want)
		}

		for _, suppressed := range []int{1000 - linesAtOnce, 0} {
			time.Sleep(lineEvery)
			r.Refused(scanner)
			if lines := drain(t, &log); len(lines) != 1 || lines[0].Suppressed != suppressed {
				t.Errorf("logged %v, want one line that owns up to %d", lines, suppressed)
			}
		}
	})
}

func TestAClientsTextIsClippedAndStaysOnOneLine(t *testing.T) {
	var log bytes.Buffer
	r := recordTo(&log)
	name := "a\n\xff" + strings.Repeat("é", 1<<16)
	r.Connected(Client{Caller: "aipi", Transport: "sse", Revision: "2024-11-05", Name: name})
	r.ListStreamsWith(func() []Stream { return slices.Repeat([]Stream{{Client: name}}, 200) })

	s, lines := r.Status(), drain(t, &log)
	if len(lines) != 1 || len(s.Streams) != ringSize || s.StreamCount != 200 {
		t.Fatalf("%d lines, and %d streams of %d", len(lines), len(s.Streams), s.StreamCount)
	}
	for _, got := range []string{lines[0].ClientName, s.Clients[0].Name, s.Streams[0].Client} {
		if !strings.HasPrefix(got, "a\néé") || !strings.HasSuffix(got, "é…") || len(got) > maxName+len("…") || !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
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

func TestAFailedReloadShowsUntilOneSucceeds(t *testing.T) {
	r := recordTo(io.Discard)
	r.Reloaded("callers", errors.New("line 3: no tool is named x"))
	wantSeries(t, r, "last_reload_successful", "callers", 0)
	if got := r.Status().Reloads["callers"].Error; got != "line 3: no tool is named x" {
		t.Errorf("error %q", got)
	}
	r.Reloaded("callers", nil)
	wantSeries(t, r, "last_reload_successful", "callers", 1)
	wantSeries(t, r, "reloads_total", "callers failed", 1)
	if got := r.Status().Reloads["callers"].Error; got != "" {
		t.Errorf("error %q", got)
	}
}

func TestExpirySeriesFollowTheCallers(t *testing.T) {
	r := recordTo(io.Discard)
	r.Callers([]CallerInfo{{Name: "lasting"}, {Name: "guest", Expires: time.Unix(2e9, 0)}})
	wantSeries(t, r, "callers", "", 2)
	wantSeries(t, r, "credential_expiry_timestamp_seconds", "guest", 2e9)
	r.Callers([]CallerInfo{{Name: "lasting"}})
	if got := series(t, r, "credential_expiry_timestamp_seconds"); len(got) > 0 {
		t.Errorf("left over: %v", got)
	}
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

func BenchmarkCall(b *testing.B) {
	r := recordTo(io.Discard)
	c := Call{
		Caller: "aipi", Tool: "roll", Transport: "sse", Outcome: outcome.OK,
		CorrelationID: "5b1f0c0e-6f0a-4f55-9d3c-0d5a4c1e7a90", Duration: time.Millisecond, Backend: time.Millisecond,
	}
	b.ReportAllocs()
	for b.Loop() {
		call(r, c)
	}
}
