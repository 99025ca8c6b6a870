package monitor

import (
	"log/slog"
	"net/netip"
	"time"

	"aipibridge/internal/outcome"
)

// CheckClient is the client name and the User-Agent of `aipi-bridge check`.
const CheckClient = "aipi-bridge check"

// A Step is how far a caller's client has come.
type Step uint8

// The steps, in the order that clients take them.
const (
	OpenedStream Step = iota + 1
	Initialized
	ListedTools
	CalledTool
)

// The likely cause, if a client stops at a step.
var stepRemedies = map[Step]string{
	OpenedStream: "A proxy may hold back the stream's first event, or the vendor may expect the /mcp URL. Run `aipi-bridge check` on the vendor's URL.",
	Initialized:  "The answer may not have reached it, or it wants another protocol revision. Run `aipi-bridge check` on the vendor's URL.",
	ListedTools:  "The connection works. If no call follows, enable the tools at the vendor, choose a model that can call tools, and publish the agent.",
}

// A Contact is when a caller was last heard from, and the furthest step that it has reached since start-up.
type Contact struct {
	At        time.Time `json:"at"`
	Step      Step      `json:"step"`
	Transport string    `json:"transport"`
	Remedy    string    `json:"remedy,omitzero"`

	label string // its name in the metrics
}

// Each caller can make a series for every tool and outcome. Those that come after
// this many others share a label; the log still names them.
const maxLabelledCallers = 100

// Reached notes a step of a caller's client, and returns the caller's name in the metrics.
// Names come from the callers file, never from a request, so there are few.
func (m *Monitor) Reached(caller, transport string, step Step) (label string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, known := m.state.Contacts[caller]
	if !known {
		c.label = caller
		if len(m.state.Contacts) >= maxLabelledCallers {
			c.label = "(other)"
		}
	}
	step = max(step, c.Step)
	m.state.Contacts[caller] = Contact{time.Now(), step, transport, stepRemedies[step], c.label}
	return c.label
}

// StreamOpened records a GET /sse, which is the only trace of a client that never posts.
// The stream counts as open until StreamClosed.
func (m *Monitor) StreamOpened(caller string, client netip.Addr, resumed bool) {
	m.sessions.Inc()
	m.Reached(caller, "sse", OpenedStream)
	m.record(slog.LevelInfo, Event{Message: "stream", Caller: caller, Client: client.String(), Resumed: &resumed})
}

// StreamClosed takes a reason from the source text: it becomes a label.
func (m *Monitor) StreamClosed(reason string) {
	m.sessions.Dec()
	m.sessionsClosed.WithLabelValues(reason).Inc()
}

// Connected records a handshake. The revision is the one agreed on, never the one asked
// for, since it becomes a label. The client chose its name and version.
func (m *Monitor) Connected(caller, transport, revision, name, version string) {
	m.handshakes.WithLabelValues(transport, revision).Inc()
	m.Reached(caller, transport, Initialized)
	m.record(slog.LevelInfo, Event{
		Message: "connected", Caller: caller, Transport: transport, Revision: revision, ClientName: Shorten(name), ClientVersion: Shorten(version),
	})
}

// Refused records a request that was turned away before any tool ran.
func (m *Monitor) Refused(e Event) {
	m.refusals.WithLabelValues(string(e.Reason)).Inc()
	e.Message = "refused"
	m.record(slog.LevelInfo, e)
}

// CallStarted counts a call as in flight until CallEnded.
func (m *Monitor) CallStarted() { m.inFlight.Inc() }

// CallEnded records a call.
func (m *Monitor) CallEnded(caller, transport string, c outcome.Call) {
	m.inFlight.Dec()
	m.calls.WithLabelValues(m.Reached(caller, transport, CalledTool), c.Tool, string(c.Outcome)).Inc()
	m.toolCalls.WithLabelValues(c.Tool, string(c.Outcome)).Inc()
	m.callSeconds.WithLabelValues(c.Tool).Observe(c.Duration.Seconds())
	if c.Backend > 0 {
		m.backendSeconds.WithLabelValues(c.Tool).Observe(c.Backend.Seconds())
	}
	if c.Repeat {
		m.repeats.WithLabelValues(c.Tool).Inc()
	}
	level := slog.LevelInfo
	if c.Outcome.Fault() {
		level = slog.LevelWarn
	}
	m.record(level, Event{
		Message: "call", Tool: c.Tool, Outcome: c.Outcome, Caller: caller, Transport: transport, CorrelationID: c.CorrelationID,
		Timing: &Timing{c.Duration.Microseconds(), c.Backend.Microseconds()}, Repeat: c.Repeat, RepeatOf: c.RepeatOf, Detail: c.Detail, Code: c.Code,
	})
}
