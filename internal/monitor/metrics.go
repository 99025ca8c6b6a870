package monitor

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

const prefix = "aipi_bridge_"

// From a dice roll on loopback to past Bot Army's own 5 s and the default timeout of 8 s.
var latencyBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 7.5, 10, 30}

// metrics are those that events change. The others are in gauges.go.
type metrics struct {
	registry *prometheus.Registry

	calls, toolCalls, repeats, settledLate, abandoned *prometheus.CounterVec
	sessionsClosed, handshakes, refusals, requests    *prometheus.CounterVec
	natsErrors, reloads, repairs, suppressedLines     *prometheus.CounterVec
	callSeconds, backendSeconds                       *prometheus.HistogramVec
	inFlight, sessions                                prometheus.Gauge
	natsDisconnects, droppedLines, panics             prometheus.Counter
}

func newMetrics() metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: prefix + name, Help: help})
	}
	latency := func(name, help string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: latencyBuckets}, []string{"tool"})
	}

	m := metrics{
		registry:        registry,
		calls:           counter("calls_total", "Tool calls by caller. A series appears with its first call.", "caller", "tool", "outcome"),
		toolCalls:       counter("tool_calls_total", "Tool calls of all callers. Every series exists from start-up.", "tool", "outcome"),
		repeats:         counter("repeats_merged_total", "Repeated writes that were answered without being sent again.", "tool"),
		settledLate:     counter("writes_settled_late_total", "Writes that were settled after the caller had been told outcome_unknown.", "tool", "outcome"),
		callSeconds:     latency("call_duration_seconds", "Time that a tool call took in all."),
		backendSeconds:  latency("backend_duration_seconds", "Time spent waiting for Bot Army, in calls that sent something."),
		inFlight:        gauge("calls_in_flight", "Tool calls in progress."),
		sessions:        gauge("sessions", "Open SSE streams."),
		sessionsClosed:  counter("sessions_closed_total", "SSE streams that ended.", "reason"),
		handshakes:      counter("handshakes_total", "Clients that introduced themselves.", "transport", "revision"),
		refusals:        counter("refusals_total", "Requests refused before any tool ran.", "reason"),
		natsDisconnects: counter("nats_disconnects_total", "Times that the connection to NATS was lost.").WithLabelValues(),
		natsErrors:      counter("nats_errors_total", "Errors reported by the NATS broker or client.", "kind"),
		reloads:         counter("reloads_total", "Attempts to read a changed file.", "file", "result"),
		suppressedLines: counter("log_lines_suppressed_total", "Log lines left out to bound the log's volume.", "msg"),
		droppedLines:    counter("log_lines_dropped_total", "Log lines lost because the log could not be written.").WithLabelValues(),
		requests:        counter("bot_army_requests_total", "Requests that Bot Army answered, or failed by its own fault.", "subject", "result"),
		abandoned:       counter("writes_abandoned_total", "Unknown writes that the bridge has stopped looking for.", "tool"),
		repairs:         counter("mended_total", "Repairs that the bridge made by itself.", "part"),
		panics:          counter("panics_total", "Panics that were recovered.").WithLabelValues(),
	}
	m.startSeries()
	return m
}

// startSeries makes the series that alerts and graphs watch. A counter that is born at 1 shows no increase.
func (m *metrics) startSeries() {
	for _, tool := range access.All.Names() {
		m.callSeconds.WithLabelValues(tool)
		m.backendSeconds.WithLabelValues(tool)
		m.repeats.WithLabelValues(tool)
		for _, o := range outcome.Outcomes() {
			m.toolCalls.WithLabelValues(tool, string(o))
		}
	}
	for _, tool := range access.Writes.Names() {
		m.abandoned.WithLabelValues(tool)
		m.settledLate.WithLabelValues(tool, string(outcome.OK))
	}
	for _, reason := range outcome.Reasons() {
		m.refusals.WithLabelValues(string(reason))
	}
	for _, kind := range []string{"publish_denied", "subscribe_denied", "slow_consumer", "authorization", "oversized", "other"} {
		m.natsErrors.WithLabelValues(kind)
	}
	for _, file := range []string{string(CallersFile), string(Certificate)} {
		m.reloads.WithLabelValues(file, "ok")
		m.reloads.WithLabelValues(file, "failed")
	}
	for part := range partRemedies {
		m.repairs.WithLabelValues(string(part))
	}
}
