package telemetry

import (
	"log/slog"
	"net/netip"
	"time"

	"aipibridge/internal/outcome"
)

// A Refusal is a request that was turned away before any tool ran.
type Refusal struct {
	Reason outcome.Reason `json:"reason"`
	Caller string         `json:"caller,omitzero"`
	Detail string         `json:"detail,omitzero"`

	// Of an HTTP refusal.
	Status int        `json:"status,omitzero"`
	Route  string     `json:"route,omitzero"` // never the request's own path, which may hold a secret
	Client netip.Addr `json:"client,omitzero"`

	// Of a JSON-RPC error.
	Transport string `json:"transport,omitzero"`
}

// Refused counts every refusal, and logs as many as the reason's allowance permits.
func (r *Recorder) Refused(refusal Refusal) {
	r.metrics.refusals.WithLabelValues(refusal.Reason.String()).Inc()
	refusal.Route, refusal.Detail = clip(refusal.Route, maxName), clip(refusal.Detail, maxDetail)

	r.mu.Lock()
	e := r.refusals.touch(func(e *RefusalEntry) bool { return e.Refusal == refusal })
	*e = RefusalEntry{At: time.Now(), Count: e.Count + 1, Refusal: refusal}
	r.mu.Unlock()

	if log := r.throttled("refused", refusal.Reason.String()); log != nil {
		attrs := []any{"reason", refusal.Reason.String()}
		if refusal.Status != 0 {
			attrs = append(attrs, "status", refusal.Status)
		}
		if refusal.Client.IsValid() {
			attrs = append(attrs, "client", refusal.Client.String())
		}
		log.Info("refused", append(attrs, text("caller", refusal.Caller), text("route", refusal.Route),
			text("transport", refusal.Transport), text("detail", refusal.Detail))...)
	}
}

// A Client is a program that has introduced itself. It chose Name and Version.
type Client struct {
	Caller    string `json:"caller"`
	Transport string `json:"transport"`
	Revision  string `json:"revision"` // the one agreed on, never the one asked for: it becomes a label
	Name      string `json:"name"`
	Version   string `json:"version"`
}

// Connected records a handshake.
func (r *Recorder) Connected(c Client) {
	r.metrics.handshakes.WithLabelValues(c.Transport, c.Revision).Inc()
	c.Name, c.Version = clip(c.Name, maxName), clip(c.Version, maxName)

	r.mu.Lock()
	e := r.clients.touch(func(e *ClientEntry) bool { return e.Client == c })
	*e = ClientEntry{At: time.Now(), Count: e.Count + 1, Client: c}
	r.mu.Unlock()

	if log := r.throttled("connected", c.Transport); log != nil {
		log.Info("connected", "caller", c.Caller, "transport", c.Transport, "revision", c.Revision,
			text("client_name", c.Name), text("client_version", c.Version))
	}
}

// A Stream is an open SSE session.
type Stream struct {
	Caller   string    `json:"caller"`
	Client   string    `json:"client"`
	Revision string    `json:"revision"`
	Opened   time.Time `json:"opened"`
	LastUsed time.Time `json:"last_used,omitzero"`
}

// StreamRequested logs a GET /sse. It is the only trace of a client that never posts.
func (r *Recorder) StreamRequested(caller string, client netip.Addr, resumed bool) {
	if log := r.throttled("stream", ""); log != nil {
		log.Info("stream", "caller", caller, "client", client.String(), "resumed", resumed)
	}
}

// StreamOpened counts a stream as open until StreamClosed.
func (r *Recorder) StreamOpened() { r.metrics.sessions.Inc() }

// StreamClosed takes a reason from the source text: it becomes a label.
func (r *Recorder) StreamClosed(reason string) {
	r.metrics.sessions.Dec()
	r.metrics.sessionsClosed.WithLabelValues(reason).Inc()
}

// ListStreamsWith says whom to ask for the open streams. The Recorder may change
// the slice that list returns.
func (r *Recorder) ListStreamsWith(list func() []Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listStreams = list
}

// text is an attribute that is left out when it is empty.
func text(key, value string) slog.Attr {
	if value == "" {
		return slog.Attr{}
	}
	return slog.String(key, value)
}
