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
	tools     map[string]*toolStats

	mu          sync.Mutex // never held while logging
	calls       ring[CallEntry]
	failures    ring[CallEntry] // apart, so that successes do not push them out
	refusals    refusalHistory
	clients     ring[ClientEntry]
	listStreams func() []Stream
	throttles   map[throttleKey]*throttle

	callers     []CallerInfo
	callerStats map[string]*callerStats
	labelled    int // callers that have called

	unknown     map[Write]time.Time
	settlements ring[settlement]
	abandoned   ring[UnknownWrite]

	nats        NATSStatus
	subjects    map[string]*subject
	outstanding func() int

	degraded  []DegradedPart
	repairs   ring[Repair]
	reloads   map[string]Reload
	lastPanic time.Time
}

// New returns a Recorder whose series for these tools exist from the start.
func New(log *slog.Logger, build Build, toolNames []string) *Recorder {
	r := &Recorder{
		log:         log,
		build:       build,
		started:     time.Now(),
		metrics:     newMetrics(build),
		toolNames:   toolNames,
		tools:       map[string]*toolStats{},
		listStreams: func() []Stream { return nil },
		throttles:   map[throttleKey]*throttle{},
		callerStats: map[string]*callerStats{},
		unknown:     map[Write]time.Time{},
		subjects:    map[string]*subject{},
		outstanding: func() int { return 0 },
		reloads:     map[string]Reload{},
	}
	r.nats.Since = r.started
	for _, name := range toolNames {
		r.tools[name] = r.newToolStats(name)
	}
	r.metrics.registry.MustRegister(
		prometheus.CollectorFunc(r.collectCallers),
		prometheus.CollectorFunc(r.collectUnknownWrites),
		prometheus.CollectorFunc(r.collectOutstanding),
	)
	return r
}

// Discard returns a Recorder that logs nothing.
func Discard() *Recorder { return New(slog.New(slog.DiscardHandler), Build{}, nil) }

// Log is for whatever has no method here. Its volume is not bounded.
func (r *Recorder) Log() *slog.Logger { return r.log }

// Metrics gathers every series.
func (r *Recorder) Metrics() prometheus.Gatherer { return r.metrics.registry }
