package telemetry

import "time"

// NATSStatus is the state of the connection to the broker.
type NATSStatus struct {
	Connected bool       `json:"connected"`
	Since     time.Time  `json:"since"`
	Detail    string     `json:"detail,omitzero"`
	LastError *NATSError `json:"last_error,omitzero"`
}

// A NATSError is an error that the broker or the client library reported.
type NATSError struct {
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
		r.log.Info("nats connected", optional("detail", detail))
	} else if log := r.throttled("nats disconnected", ""); log != nil {
		log.Warn("nats disconnected", optional("detail", detail))
	}
}

// NATSError records an error of one of these kinds: publish_denied,
// subscribe_denied, slow_consumer, authorization, oversized or other.
func (r *Recorder) NATSError(kind, detail string) {
	r.metrics.natsErrors.WithLabelValues(kind).Inc()
	fault := &NATSError{At: time.Now(), Kind: kind, Detail: clip(detail, maxDetail)}
	r.mu.Lock()
	r.nats.LastError = fault
	r.mu.Unlock()
	if log := r.throttled("nats error", kind); log != nil {
		log.Warn("nats error", "kind", kind, optional("detail", fault.Detail))
	}
}
