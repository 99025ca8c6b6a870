package telemetry

import "time"

// NATSStatus is the state of the connection to the broker.
type NATSStatus struct {
	Connected bool       `json:"connected"`
	Since     time.Time  `json:"since"`
	Detail    string     `json:"detail,omitzero"`
	LastError *NATSFault `json:"last_error,omitzero"`
}

// A NATSFault is an error that the broker or the client library reported.
type NATSFault struct {
	At     time.Time `json:"at"`
	Kind   string    `json:"kind"`
	Detail string    `json:"detail"`
}

// NATSState records whether the bridge is connected, with the server or the cause.
// It logs changes only, so every failed attempt to connect may be reported.
func (r *Recorder) NATSState(connected bool, detail string) {
	detail = clip(detail, maxDetail)
	r.mu.Lock()
	was := r.nats
	r.nats.Connected, r.nats.Detail = connected, detail
	switch {
	case connected && !was.Connected:
		r.nats.Since = time.Now()
		r.metrics.natsConnected.Set(1)
	case !connected && was.Connected:
		r.nats.Since = time.Now()
		r.metrics.natsConnected.Set(0)
		r.metrics.natsDisconnects.Inc()
	}
	r.mu.Unlock()

	if connected == was.Connected && detail == was.Detail {
		return
	}
	if connected {
		r.log.Info("nats connected", text("detail", detail))
	} else if log := r.throttled("nats disconnected", ""); log != nil {
		log.Warn("nats disconnected", text("detail", detail))
	}
}

// NATSError records an error of one of these kinds: publish_denied,
// subscribe_denied, slow_consumer, authorization, oversized or other.
func (r *Recorder) NATSError(kind, detail string) {
	r.metrics.natsErrors.WithLabelValues(kind).Inc()
	fault := &NATSFault{At: time.Now(), Kind: kind, Detail: clip(detail, maxDetail)}
	r.mu.Lock()
	r.nats.LastError = fault
	r.mu.Unlock()
	if log := r.throttled("nats error", kind); log != nil {
		log.Warn("nats error", "kind", kind, text("detail", fault.Detail))
	}
}

const (
	reloadSucceeded = "ok"
	reloadFailed    = "failed"
)

// A Reload is the latest attempt to read a changed file.
type Reload struct {
	At    time.Time `json:"at"`
	Error string    `json:"error,omitzero"`
}

// Reloaded records an attempt to read the "callers" or "certificate" file again.
func (r *Recorder) Reloaded(file string, err error) {
	reload := Reload{At: time.Now()}
	if err == nil {
		r.metrics.reloads.WithLabelValues(file, reloadSucceeded).Inc()
		r.metrics.reloadOK.WithLabelValues(file).Set(1)
		r.log.Info("reloaded", "file", file)
	} else {
		reload.Error = clip(err.Error(), maxDetail)
		r.metrics.reloads.WithLabelValues(file, reloadFailed).Inc()
		r.metrics.reloadOK.WithLabelValues(file).Set(0)
		r.log.Error("reload failed", "file", file, "error", err.Error())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reloads[file] = reload
}

// CallerInfo is what may be shown of a caller.
type CallerInfo struct {
	Name    string    `json:"name"`
	Tools   []string  `json:"tools"`
	Expires time.Time `json:"expires,omitzero"`
}

// Callers replaces the list of callers that hold a token. The Recorder keeps the slice.
func (r *Recorder) Callers(callers []CallerInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.callers = callers
}
