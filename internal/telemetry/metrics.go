package telemetry

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

const prefix = "aipi_bridge_"

// A counter that is born at 1 shows no increase, so the label values that alerts
// and graphs watch are set to 0 at start-up.
var (
	credentialRefusals = []outcome.Reason{outcome.MissingToken, outcome.InvalidToken, outcome.ExpiredToken, outcome.TooManyFailures, outcome.IssuerUnavailable}
	natsErrorKinds     = []string{"publish_denied", "subscribe_denied", "slow_consumer", "authorization", "oversized", "other"}
	reloadedFiles      = []string{string(CallersFile), string(Certificate)}
	writeTools         = access.Writes.Names()
)

// From a dice roll on loopback to past Bot Army's own 5 s and the default timeout of 8 s.
var latencyBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 7.5, 10, 30}

type metrics struct {
	registry *prometheus.Registry

	calls, toolCalls, repeats, settledLate *prometheus.CounterVec
	callSeconds, backendSeconds            *prometheus.HistogramVec
	inFlight, sessions, natsConnected      prometheus.Gauge
	sessionsClosed, handshakes, refusals   *prometheus.CounterVec
	natsDisconnects                        prometheus.Counter
	natsErrors, reloads, suppressed        *prometheus.CounterVec
	reloadOK, degraded                     *prometheus.GaugeVec
	requests, abandoned, mended            *prometheus.CounterVec
	dropped, panics                        prometheus.Counter
}

func newMetrics(build Build) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels)
	}
	latency := func(name, help string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: latencyBuckets}, []string{"tool"})
	}

	m := &metrics{
		registry:        registry,
		calls:           counter("calls_total", "Tool calls by caller. A series appears with its first call.", "caller", "tool", "outcome"),
		toolCalls:       counter("tool_calls_total", "Tool calls of all callers. Every series exists from start-up.", "tool", "outcome"),
		repeats:         counter("repeats_merged_total", "Repeated writes that were answered without being sent again.", "tool"),
		settledLate:     counter("writes_settled_late_total", "Writes that were settled after the caller had been told outcome_unknown.", "tool", "outcome"),
		callSeconds:     latency("call_duration_seconds", "Time that a tool call took in all."),
		backendSeconds:  latency("backend_duration_seconds", "Time spent waiting for Bot Army, in calls that sent something."),
		inFlight:        gauge("calls_in_flight", "Tool calls in progress.").WithLabelValues(),
		sessions:        gauge("sessions", "Open SSE streams.").WithLabelValues(),
		sessionsClosed:  counter("sessions_closed_total", "SSE streams that ended.", "reason"),
		handshakes:      counter("handshakes_total", "Clients that introduced themselves.", "transport", "revision"),
		refusals:        counter("refusals_total", "Requests refused before any tool ran.", "reason"),
		natsConnected:   gauge("nats_connected", "1 while the bridge is connected to NATS.").WithLabelValues(),
		natsDisconnects: counter("nats_disconnects_total", "Times that the connection to NATS was lost.").WithLabelValues(),
		natsErrors:      counter("nats_errors_total", "Errors reported by the NATS broker or client.", "kind"),
		reloads:         counter("reloads_total", "Attempts to read a changed file.", "file", "result"),
		reloadOK:        gauge("last_reload_successful", "0 while a changed file is refused.", "file"),
		suppressed:      counter("log_lines_suppressed_total", "Log lines left out to bound the log's volume.", "msg"),
		dropped:         counter("log_lines_dropped_total", "Log lines lost because the log could not be written.").WithLabelValues(),
		requests:        counter("bot_army_requests_total", "Requests that Bot Army answered, or failed by its own fault.", "subject", "result"),
		abandoned:       counter("writes_abandoned_total", "Unknown writes that the bridge has stopped looking for.", "tool"),
		degraded:        gauge("degraded", "1 while a part has failed in a way that the bridge cannot mend.", "part"),
		mended:          counter("mended_total", "Repairs that the bridge made by itself.", "part"),
		panics:          counter("panics_total", "Panics that were recovered.").WithLabelValues(),
	}
	gauge("build_info", "Always 1; the labels name the build.", "version", "commit", "goversion").
		WithLabelValues(build.Version, build.Commit, runtime.Version()).Set(1)
	for _, reason := range credentialRefusals {
		m.refusals.WithLabelValues(reason.String())
	}
	for _, kind := range natsErrorKinds {
		m.natsErrors.WithLabelValues(kind)
	}
	for _, file := range reloadedFiles {
		m.reloads.WithLabelValues(file, reloadSucceeded)
		m.reloads.WithLabelValues(file, reloadFailed)
		m.reloadOK.WithLabelValues(file).Set(1)
	}
	for part := range partRemedies {
		m.degraded.WithLabelValues(string(part))
		m.mended.WithLabelValues(string(part))
	}
	for _, tool := range writeTools {
		m.abandoned.WithLabelValues(tool)
		m.settledLate.WithLabelValues(tool, outcome.OK.String())
	}
	return m
}

// These gauges are worked out at each scrape, so a revoked caller's series goes with it.
var (
	callersDesc = describe("callers", "Callers that hold a token.")
	expiryDesc  = describe("credential_expiry_timestamp_seconds",
		"When a caller's last token expires. Callers that never expire have no series.", "caller")
	inUseExpiryDesc = describe("credential_in_use_expiry_timestamp_seconds",
		"When the credential that a caller used last expires, if it does.", "caller")
	unknownDesc     = describe("writes_unknown", "Unknown writes that the bridge is still looking for.", "tool")
	unknownAgeDesc  = describe("oldest_unknown_write_age_seconds", "Age of the oldest of those writes, or 0.", "tool")
	outstandingDesc = describe("bot_army_requests_outstanding", "Requests that Bot Army has yet to answer.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

func gaugeOf(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (r *Recorder) collectCallers(out chan<- prometheus.Metric) {
	r.mu.Lock()
	callers := r.callers
	r.mu.Unlock()
	out <- gaugeOf(callersDesc, float64(len(callers)))
	for _, c := range callers {
		if expires := c.lastExpiry(); !expires.IsZero() {
			out <- gaugeOf(expiryDesc, float64(expires.Unix()), c.Name)
		}
		if expires := c.inUseExpiry(); !expires.IsZero() {
			out <- gaugeOf(inUseExpiryDesc, float64(expires.Unix()), c.Name)
		}
	}
}

func (r *Recorder) collectUnknownWrites(out chan<- prometheus.Metric) {
	counts, oldest := map[string]int{}, map[string]time.Duration{}
	r.mu.Lock()
	for w, sent := range r.unknown {
		counts[w.Tool]++
		oldest[w.Tool] = max(oldest[w.Tool], time.Since(sent))
	}
	r.mu.Unlock()
	for _, tool := range writeTools {
		out <- gaugeOf(unknownDesc, float64(counts[tool]), tool)
		out <- gaugeOf(unknownAgeDesc, oldest[tool].Seconds(), tool)
	}
}

func (r *Recorder) collectOutstanding(out chan<- prometheus.Metric) {
	r.mu.Lock()
	outstanding := r.outstanding
	r.mu.Unlock()
	out <- gaugeOf(outstandingDesc, float64(outstanding()))
}
