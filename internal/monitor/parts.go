package monitor

import (
	"log/slog"
	"maps"
	"slices"
	"time"
)

// A Part is something beside the call path that can fail while the bridge runs.
type Part string

// The parts.
const (
	Journal     Part = "journal"
	Bucket      Part = "bucket"
	Log         Part = "log"
	CallersFile Part = "callers"
	Certificate Part = "certificate"
	Issuer      Part = "issuer"
	Tunnel      Part = "tunnel"
)

// Each says what the failure costs, and then what to do.
var partRemedies = map[Part]string{
	Journal:     "Writes are refused, and reads go on. Free space on the disk that holds STATE_DIR, and let the bridge write there.",
	Bucket:      "Writes are refused, and reads go on. Check that every replica reaches the same JetStream, and may use the bucket there.",
	Log:         "Log lines are dropped, and calls go on. Restart whatever reads the bridge's standard error, or free space on its disk.",
	CallersFile: "Only the file's valid entries are served. Correct or restore it; `aipi-bridge token list` names each line at fault.",
	Certificate: "The last good certificate stays in force. Correct the files that TLS_CERT_FILE and TLS_KEY_FILE name.",
	Issuer:      "OAuth logins fail, and tokens go on working. Check OAUTH_ISSUER, and that the issuer is up.",
	Tunnel:      "Vendors may not reach the bridge. Run `aipi-bridge check`, which tries each step of the way and names the remedy.",
}

// Remedy tells the operator what to do when the part is degraded.
func (p Part) Remedy() string { return partRemedies[p] }

// A DegradedPart has failed in a way that the bridge cannot mend.
type DegradedPart struct {
	Since  time.Time `json:"since"`
	Detail string    `json:"detail"`
	Remedy string    `json:"remedy"`
}

// PartState returns the function by which a part reports that it has failed, or with
// nil that it works. Only a change is logged.
func (m *Monitor) PartState(part Part) func(error) {
	return func(err error) {
		changed := m.setPart(part, err)
		switch {
		case !changed:
		case err == nil:
			m.log.Info("recovered", "part", part)
		default:
			m.log.Error("degraded", "part", part, "error", clip(err.Error(), maxDetail))
		}
	}
}

// Reloaded is PartState for the CallersFile and the Certificate, which report each new version.
func (m *Monitor) Reloaded(file Part) func(error) {
	return func(err error) {
		m.setPart(file, err)
		if err == nil {
			m.reloads.WithLabelValues(string(file), "ok").Inc()
			m.log.Info("reloaded", "file", file)
		} else {
			m.reloads.WithLabelValues(string(file), "failed").Inc()
			m.log.Error("reload failed", "file", file, "error", clip(err.Error(), maxError))
		}
	}
}

// TunnelState is the URL that the bridge checks, and when that last led to it.
type TunnelState struct {
	URL     string    `json:"url"`
	Reached time.Time `json:"reached"`
}

// TunnelChecked is PartState for the Tunnel at this URL.
func (m *Monitor) TunnelChecked(url string) func(error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.Tunnel.URL = url
	return func(err error) {
		if err == nil {
			m.mu.Lock()
			m.state.Tunnel.Reached = time.Now()
			m.mu.Unlock()
		}
		m.PartState(Tunnel)(err)
	}
}

func (m *Monitor) setPart(part Part, err error) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	state, wasDegraded := m.state.Degraded[part]
	if err == nil {
		delete(m.state.Degraded, part)
		return wasDegraded
	}
	if !wasDegraded {
		state = DegradedPart{Since: time.Now(), Remedy: part.Remedy()}
	}
	state.Detail = clip(err.Error(), maxDetail)
	m.state.Degraded[part] = state
	return !wasDegraded
}

// Health is the body of /health and /ready. Those are open to everybody, so it names no caller and quotes no file.
type Health struct {
	Status      string `json:"status"`
	Parts       []Part `json:"parts,omitempty"`       // those that have failed, NATS aside
	CallersLine int    `json:"callers_line,omitzero"` // the first at fault in the callers file
}

// DegradedParts names the parts that have failed.
func (m *Monitor) DegradedParts() []Part {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.state.Degraded))
}

// Mended records what the bridge did to put a part right.
func (m *Monitor) Mended(part Part, detail string) {
	m.repairs.WithLabelValues(string(part)).Inc()
	m.record(slog.LevelWarn, Event{Message: "mended", Part: part, Detail: detail})
}
