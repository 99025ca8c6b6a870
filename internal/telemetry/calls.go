package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"aipibridge/internal/outcome"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// Each caller can make a series for every tool and outcome. Those that call
	// after this many others share a label; the log still names them.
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
	Code          string          `json:"code,omitzero"` // Bot Army's error code
	CorrelationID string          `json:"correlation_id,omitzero"`
	Repeat        bool            `json:"repeat,omitzero"`
	RepeatOf      string          `json:"-"` // the correlation id of the call that sent an unknown write
	Duration      time.Duration   `json:"duration_ms"`
	Backend       time.Duration   `json:"backend_ms"` // 0: nothing was sent
}

// writeID names the write that the call sent or repeated.
func (c *Call) writeID() string { return cmp.Or(c.RepeatOf, c.CorrelationID) }

// A CallEntry is a call in the history.
type CallEntry struct {
	At time.Time `json:"at"`
	Call
	SettledAs *outcome.Outcome `json:"settled_as,omitzero"` // of a write that was unknown
	Remedy    string           `json:"remedy,omitzero"`
}

// toolStats holds all that a call needs, resolved once, so that recording one
// allocates nothing and hashes no labels.
type toolStats struct {
	calls                       [outcome.Count]prometheus.Counter
	lines                       [outcome.Count]slog.Handler // with the tool and the outcome already encoded
	callSeconds, backendSeconds prometheus.Observer
	repeats                     prometheus.Counter

	chart chart // guarded by Recorder.mu
}

func (r *Recorder) newToolStats(name string) *toolStats {
	t := &toolStats{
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

// callerStats is what is kept about one caller. Names come from the callers file,
// never from a request, so there are few.
type callerStats struct {
	contactTracker
	label    string // "" until its first call
	calls    map[*toolStats]*[outcome.Count]prometheus.Counter
	lastCall time.Time
}

func (r *Recorder) caller(name string) *callerStats {
	c := r.callerStats[name]
	if c == nil {
		c = &callerStats{calls: map[*toolStats]*[outcome.Count]prometheus.Counter{}}
		r.callerStats[name] = c
	}
	return c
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

func (r *Recorder) remember(t *toolStats, e *CallEntry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	charted := e.Outcome
	if e.Outcome == outcome.Unknown {
		if s := r.settlementOf(e.writeID()); s != nil {
			charted, e.SettledAs = s.as, new(s.as)
		}
	}
	t.chart.add(e.At.Sub(r.started), charted, e.Duration)
	r.calls.add(*e)
	if e.Outcome != outcome.OK {
		r.failures.add(*e)
	}

	c := r.caller(e.Caller)
	c.lastCall = e.At
	c.callTool(e.Transport, e.At)
	r.counter(c, t, &e.Call).Inc()
}

func (r *Recorder) counter(c *callerStats, t *toolStats, call *Call) prometheus.Counter {
	if c.label == "" {
		c.label = otherCallers
		if r.labelled++; r.labelled <= maxLabelledCallers {
			c.label = clip(call.Caller, maxName)
		}
	}
	counters := c.calls[t]
	if counters == nil {
		counters = new([outcome.Count]prometheus.Counter)
		c.calls[t] = counters
	}
	if counters[call.Outcome] == nil {
		counters[call.Outcome] = r.metrics.calls.WithLabelValues(c.label, call.Tool, call.Outcome.String())
	}
	return counters[call.Outcome]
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
	if e.Code != "" {
		record.AddAttrs(slog.String("code", e.Code))
	}
	_ = line.Handle(ctx, record) // a log that cannot be written has nowhere to say so
}

func levelOf(o outcome.Outcome) slog.Level {
	if o.Fault() {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}
