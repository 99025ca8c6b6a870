// Package monitor is what the operator sees: the log, the metrics and the status page.
// Each thing that happens is told to it once. Beside the metrics it keeps only the
// recent events, the degraded parts and each caller's last contact.
package monitor

import (
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

// Build names the running program.
type Build struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

// A Monitor is safe for concurrent use. Its memory, its series and the log lines
// that strangers can cause are all bounded.
type Monitor struct {
	// Credentials lists those that are served. Set it before the admin listener starts.
	Credentials func() []access.Credential

	build   Build
	started time.Time
	metrics *metrics
	output  *logWriter
	log     *slog.Logger
	tunnel  atomic.Pointer[TunnelState] // nil if none is checked

	mu            sync.Mutex // never held while logging
	recent        []*Entry   // newest first
	limits        map[kind]*kindLimit
	degraded      map[Part]DegradedPart
	contacts      map[string]*Contact // by caller
	nats          NATSState
	unknownWrites map[outcome.Write]time.Time // when each was sent
}

// New returns a Monitor that logs to out until Close.
func New(out io.Writer, build Build) *Monitor {
	m := &Monitor{
		Credentials:   func() []access.Credential { return nil },
		build:         build,
		started:       time.Now(),
		metrics:       newMetrics(build),
		limits:        map[kind]*kindLimit{},
		degraded:      map[Part]DegradedPart{},
		contacts:      map[string]*Contact{},
		nats:          NATSState{Since: time.Now()},
		unknownWrites: map[outcome.Write]time.Time{},
	}
	m.metrics.collect(m.collectCredentials)
	m.metrics.collect(m.collectUnknownWrites)
	m.output = newLogWriter(out, func(dropped int, cause error) {
		m.metrics.dropped.Add(float64(dropped))
		m.setPart(Log, cause)
	})
	m.log = slog.New(slog.NewJSONHandler(m.output, nil))
	return m
}

// Close writes out the last lines of the log, unless its output is stuck.
func (m *Monitor) Close() { m.output.close() }

// Log is for whatever has no method here. Its volume is not bounded.
func (m *Monitor) Log() *slog.Logger { return m.log }

// Panicked logs what a deferred function has recovered, with the stack.
func (m *Monitor) Panicked(where string, cause any) {
	m.metrics.panics.Inc()
	m.recordLimited(slog.LevelError, Event{
		Message: "panicked", In: where, Error: shorten(fmt.Sprint(cause), maxError), Stack: string(debug.Stack()),
	})
}
