package telemetry

import (
	"context"
	"log/slog"
	"time"

	"aipibridge/internal/outcome"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// Each caller can make 84 series, one for each tool and outcome. Those that
	// call after this many others share a label; the log still names them.
	maxLabelledCallers = 100
	otherCallers       = "(other)"
)

// A Call is one finished tool call. It holds no arguments and no result.
type Call struct {
	Caller        string          `json:"caller"`
	Tool          string          `json:"tool"`
	Transport     string          `json:"transport"`
	Outcome       outcome.Outcome `json:"outcome"`
	Detail        string          `json:"detail,omitzero"`
	CorrelationID string          `json:"correlation_id,omitzero"`
	Repeat        bool            `json:"repeat,omitzero"`
	Duration      time.Duration   `json:"duration_ms"`
	Backend       time.Duration   `json:"backend_ms"` // 0: nothing was sent
}

// A tool holds all that a call needs, resolved once, so that recording one
// allocates nothing and hashes no labels.
type tool struct {
	calls                       [outcome.Count]prometheus.Counter
	lines                       [outcome.Count]slog.Handler // with the tool and the outcome already encoded
	callSeconds, backendSeconds prometheus.Observer
	repeats                     prometheus.Counter

	chart chart // guarded by Recorder.mu
}

func (r *Recorder) newTool(name string) *tool {
	t := &tool{
		callSeconds:    r.metrics.callSeconds.WithLabelValues(name),
		backendSeconds: r.metrics.backendSeconds.WithLabelValues(name),
		repeats:        r.metrics.repeats.WithLabelValues(name),
	}
	for o := range outcome.Outcomes() {
		t.calls[o] = r.metrics.toolCalls.WithLabelValues(name, o.String())
		t.lines[o] = r.log.With("tool", name, "outcome", o.String()).Handler()
	}
	return t
}

// An account is what is kept about one caller.
type account struct {
	label    string
	calls    map[*tool]*[outcome.Count]prometheus.Counter
	lastCall time.Time
}

// CallStarted counts a call as in flight until CallEnded.
func (r *Recorder) CallStarted() { r.metrics.inFlight.Inc() }

// CallEnded records a call and writes its one log line. A tool that New was not
// given is not recorded, since its name could only have come from a request.
func (r *Recorder) CallEnded(c Call) {
	r.metrics.inFlight.Dec()
	t := r.tools[c.Tool]
	if t == nil {
		return
	}
	c.Detail = clip(c.Detail, maxDetail)
	entry := CallEntry{At: time.Now(), Call: c}

	t.calls[c.Outcome].Inc()
	t.callSeconds.Observe(c.Duration.Seconds())
	if c.Backend > 0 {
		t.backendSeconds.Observe(c.Backend.Seconds())
	}
	if c.Repeat {
		t.repeats.Inc()
	}
	r.remember(t, &entry)
	logCall(t.lines[c.Outcome], &entry)
}

func (r *Recorder) remember(t *tool, e *CallEntry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t.chart.add(e.At.Sub(r.started), e.Outcome, e.Duration)
	r.calls.add(*e)
	if e.Outcome != outcome.OK {
		r.failures.add(*e)
	}

	a := r.account(e.Caller)
	a.lastCall = e.At
	counters := a.calls[t]
	if counters == nil {
		counters = new([outcome.Count]prometheus.Counter)
		a.calls[t] = counters
	}
	if counters[e.Outcome] == nil {
		counters[e.Outcome] = r.metrics.calls.WithLabelValues(a.label, e.Tool, e.Outcome.String())
	}
	counters[e.Outcome].Inc()
}

func (r *Recorder) account(caller string) *account {
	a := r.accounts[caller]
	if a == nil && len(r.accounts) >= maxLabelledCallers {
		caller = otherCallers
		a = r.accounts[caller]
	}
	if a == nil {
		a = &account{label: clip(caller, maxName), calls: map[*tool]*[outcome.Count]prometheus.Counter{}}
		r.accounts[caller] = a
	}
	return a
}

// logCall builds the record itself, because Logger's methods walk the stack. A
// record holds five attributes without allocating, and integers encode without it.
func logCall(line slog.Handler, e *CallEntry) {
	ctx, level := context.Background(), levelOf(e.Outcome)
	if !line.Enabled(ctx, level) {
		return
	}
	record := slog.NewRecord(e.At, level, "call", 0)
	record.AddAttrs(
		slog.String("caller", e.Caller),
		slog.String("transport", e.Transport),
		slog.String("correlation_id", e.CorrelationID),
		slog.Int64("duration_us", e.Duration.Microseconds()),
		slog.Int64("backend_us", e.Backend.Microseconds()),
	)
	if e.Repeat {
		record.AddAttrs(slog.Bool("repeat", true))
	}
	if e.Detail != "" {
		record.AddAttrs(slog.String("detail", e.Detail))
	}
	_ = line.Handle(ctx, record) // a log that cannot be written has nowhere to say so
}

func levelOf(o outcome.Outcome) slog.Level {
	if o.Fault() {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

// WriteSettledLate records the reply to a write whose caller was told outcome_unknown.
func (r *Recorder) WriteSettledLate(caller, tool, outcome, correlationID string) {
	r.metrics.settledLate.WithLabelValues(tool, outcome).Inc()
	r.log.Info("write settled late", "tool", tool, "outcome", outcome, "caller", caller, "correlation_id", correlationID)

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, history := range []*ring[CallEntry]{&r.calls, &r.failures} {
		if e := history.find(func(e *CallEntry) bool { return e.CorrelationID == correlationID }); e != nil {
			e.SettledAs = outcome
		}
	}
}
