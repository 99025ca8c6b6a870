package telemetry

import (
	"net/netip"
	"time"
)

// A Client is a program that has introduced itself. It chose Name and Version.
type Client struct {
	Caller    string `json:"caller"`
	Transport string `json:"transport"`
	Revision  string `json:"revision"` // the one agreed on, never the one asked for: it becomes a label
	Name      string `json:"name"`
	Version   string `json:"version"`
}

// A ClientEntry stands for Count identical handshakes, of which the last came At.
type ClientEntry struct {
	At    time.Time `json:"at"`
	Count int       `json:"count"`
	Client
}

// Connected records a handshake, and returns the client's name as it is fit to keep.
func (r *Recorder) Connected(c Client) (name string) {
	r.metrics.handshakes.WithLabelValues(c.Transport, c.Revision).Inc()
	c.Name, c.Version = Shorten(c.Name), Shorten(c.Version)

	r.mu.Lock()
	e := r.clients.touch(func(e *ClientEntry) bool { return e.Client == c })
	*e = ClientEntry{At: time.Now(), Count: e.Count + 1, Client: c}
	if r.caller(c.Caller).initialize(c, e.At) {
		r.refusals.excuseCheck()
	}
	r.mu.Unlock()

	if log := r.throttled("connected", c.Transport); log != nil {
		log.Info("connected", "caller", c.Caller, "transport", c.Transport, "revision", c.Revision,
			optional("client_name", c.Name), optional("client_version", c.Version))
	}
	return c.Name
}

// ToolsListed records a tools/list, which some clients send with no handshake.
func (r *Recorder) ToolsListed(caller, transport string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.caller(caller).listTools(transport, time.Now())
}

// A Stream is an open SSE session.
type Stream struct {
	Caller   string    `json:"caller"`
	Client   string    `json:"client"`
	Revision string    `json:"revision"`
	Opened   time.Time `json:"opened"`
	LastUsed time.Time `json:"last_used,omitzero"` // zero until its client posts
	Remedy   string    `json:"remedy,omitzero"`    // set by the Recorder, until then
}

// StreamRequested records a GET /sse. It is the only trace of a client that never posts.
func (r *Recorder) StreamRequested(caller string, client netip.Addr, resumed bool) {
	r.mu.Lock()
	r.caller(caller).openStream(time.Now())
	r.mu.Unlock()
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
