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

	metrics
	output *logWriter
	log    *slog.Logger

	mu            sync.Mutex // never held while logging
	state         Status     // but for the members that status works out
	histories     map[kind]*history
	unknownWrites map[outcome.Write]time.Time // when each was sent
}

// New returns a Monitor that logs to out until Close.
func New(out io.Writer, build Build) *Monitor {
	now := time.Now()
	m := &Monitor{
		Credentials:   func() []access.Credential { return nil },
		metrics:       newMetrics(),
		state:         Status{Started: now, Build: build, NATS: NATSState{Since: now}, Degraded: map[Part]DegradedPart{}, Contacts: map[string]Contact{}},
		histories:     map[kind]*history{},
		unknownWrites: map[outcome.Write]time.Time{},
	}
	m.collect(m.stateGauges)
	m.collect(m.credentialGauges)
	m.output = newLogWriter(out, func(dropped int, cause error) {
		m.droppedLines.Add(float64(dropped))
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
	m.panics.Inc()
	m.record(slog.LevelError, Event{Message: "panicked", In: where, Error: shorten(fmt.Sprint(cause), maxError), Stack: string(debug.Stack())})
}
