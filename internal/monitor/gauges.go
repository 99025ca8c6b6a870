package monitor

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"aipibridge/internal/access"
)

// A gaugeFunc gives one series its value for one scrape.
type gaugeFunc func(name, help string, value float64, labels prometheus.Labels)

// collect adds gauges that are worked out at each scrape, so that a series follows its cause and goes with it.
func (m *Monitor) collect(source func(gaugeFunc)) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		source(func(name, help string, value float64, labels prometheus.Labels) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), prometheus.GaugeValue, value)
		})
	}))
}

func (m *Monitor) stateGauges(gauge gaugeFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	build := prometheus.Labels{"version": m.state.Build.Version, "commit": m.state.Build.Commit, "goversion": runtime.Version()}
	gauge("build_info", "Always 1; the labels name the build.", 1, build)
	gauge("nats_connected", "1 while the bridge is connected to NATS.", oneIf(m.state.NATS.Connected), nil)
	for part := range partRemedies {
		_, degraded := m.state.Degraded[part]
		gauge("degraded", "1 while a part has failed in a way that the bridge cannot mend.", oneIf(degraded), prometheus.Labels{"part": string(part)})
		if part == CallersFile || part == Certificate {
			gauge("last_reload_successful", "0 while a changed file has a mistake.", oneIf(!degraded), prometheus.Labels{"file": string(part)})
		}
	}
	for _, tool := range access.Writes.Names() {
		var count, oldest float64
		for w, sent := range m.unknownWrites {
			if w.Tool == tool {
				count++
				oldest = max(oldest, time.Since(sent).Seconds())
			}
		}
		labels := prometheus.Labels{"tool": tool}
		gauge("writes_unknown", "Unknown writes that the bridge is still looking for.", count, labels)
		gauge("oldest_unknown_write_age_seconds", "Age of the oldest of those writes, or 0.", oldest, labels)
	}
}

func (m *Monitor) credentialGauges(gauge gaugeFunc) {
	longest, inUse := map[string]access.Credential{}, map[string]access.Credential{}
	for _, c := range m.Credentials() {
		if kept, found := longest[c.Caller]; !found || c.Outlasts(kept) {
			longest[c.Caller] = c
		}
		if c.LastUsed.After(inUse[c.Caller].LastUsed) {
			inUse[c.Caller] = c
		}
	}
	gauge("callers", "Callers that hold a credential.", float64(len(longest)), nil)
	expiry := func(name, help string, c access.Credential) {
		if !c.Expires.IsZero() {
			gauge(name, help, float64(c.Expires.Unix()), prometheus.Labels{"caller": c.Caller})
		}
	}
	for caller := range longest {
		expiry("credential_expiry_timestamp_seconds", "When a caller's last credential expires, if it does.", longest[caller])
		expiry("credential_in_use_expiry_timestamp_seconds", "When the credential that a caller used last expires, if it does.", inUse[caller])
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
