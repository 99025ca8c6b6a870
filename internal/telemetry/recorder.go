// Package telemetry turns each thing that happens into its metric, its log line
// and its entry in the recent history, so that the three always agree.
package telemetry

import (
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Build names the running program.
type Build struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

// A Recorder is told what happens. It is safe for concurrent use, and its memory,
// its series and the log lines that strangers can cause are all bounded.
type Recorder struct {
	log     *slog.Logger
	build   Build
	started time.Time
	metrics *metrics

	// Fixed by New, so read without the lock.
	toolNames []string
	tools     map[string]*tool

	mu          sync.Mutex
	accounts    map[string]*account
	calls       ring[CallEntry]
	failures    ring[CallEntry] // apart, so that successes do not push them out
	refusals    ring[RefusalEntry]
	clients     ring[ClientEntry]
	throttles   map[throttleKey]*throttle
	nats        NATSStatus
	reloads     map[string]Reload
	callers     []CallerInfo
	listStreams func() []Stream

	failedParts   map[Part]string
	botArmyFaults map[string]string
}

// New returns a Recorder whose series for these tools exist from the start.
func New(log *slog.Logger, build Build, toolNames []string) *Recorder {
	r := &Recorder{
		log:           log,
		build:         build,
		started:       time.Now(),
		metrics:       newMetrics(build),
		toolNames:     toolNames,
		tools:         map[string]*tool{},
		accounts:      map[string]*account{},
		throttles:     map[throttleKey]*throttle{},
		failedParts:   map[Part]string{},
		botArmyFaults: map[string]string{},
		reloads:       map[string]Reload{},
		listStreams:   func() []Stream { return nil },
	}
	r.nats.Since = r.started
	for _, name := range toolNames {
		r.tools[name] = r.newTool(name)
	}
	r.metrics.registry.MustRegister(prometheus.CollectorFunc(r.collectCallers))
	return r
}

// Discard returns a Recorder that logs nothing.
func Discard() *Recorder { return New(slog.New(slog.DiscardHandler), Build{}, nil) }

// Log is for whatever has no method here. Its volume is not bounded.
func (r *Recorder) Log() *slog.Logger { return r.log }

// Metrics gathers every series.
func (r *Recorder) Metrics() prometheus.Gatherer { return r.metrics.registry }
