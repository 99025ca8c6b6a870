package telemetry

import "time"

// CheckClient is the client name and the User-Agent of `bridge check`.
const CheckClient = "bridge check"

// A Step is how far a caller's client has come.
type Step uint8

// The steps, in the order that clients take them.
const (
	OpenedStream Step = iota + 1
	Initialized
	ListedTools
	CalledTool
)

// A Contact is when a caller was last heard from, and the furthest step that it has
// reached since start-up. What `bridge check` does is no contact.
type Contact struct {
	Caller      string    `json:"caller"`
	At          time.Time `json:"at"`
	Step        Step      `json:"step"`
	Initialized bool      `json:"initialized"`
	Transport   string    `json:"transport"`
	Client      string    `json:"client,omitzero"`
	Remedy      string    `json:"remedy,omitzero"` // the likely cause, if it stops at this step
}

var stepRemedies = [CalledTool + 1]string{
	OpenedStream: "A proxy may hold back the stream's first event, or the vendor may expect the /mcp URL. Run `bridge check` on the vendor's URL.",
	Initialized:  "The answer may not have reached it, or it wants another protocol revision. Run `bridge check` on the vendor's URL.",
	ListedTools:  "The connection works. If no call follows, enable the tools at the vendor, choose a model that can call tools, and publish the agent.",
}

// A contactTracker tells a caller's own contact from a check with the same credential.
type contactTracker struct {
	contact      Contact
	beforeStream Contact   // a check opens its stream before it says who it is
	checkUntil   time.Time // zero unless the last handshake was a check's
	checkListed  bool
}

func (t *contactTracker) reach(step Step, transport string, at time.Time) {
	t.contact.At, t.contact.Step, t.contact.Transport = at, max(t.contact.Step, step), transport
}

func (t *contactTracker) openStream(now time.Time) {
	t.beforeStream, t.checkUntil = t.contact, time.Time{}
	t.reach(OpenedStream, sseTransport, now)
}

const sseTransport = "sse"

// initialize reports whether a check begins. One check makes a handshake on each transport.
func (t *contactTracker) initialize(c Client, now time.Time) (newCheck bool) {
	if c.Name != CheckClient {
		t.checkUntil = time.Time{}
		t.contact.Initialized, t.contact.Client = true, c.Name
		t.reach(Initialized, c.Transport, now)
		return false
	}
	if c.Transport == sseTransport {
		t.contact = t.beforeStream
	}
	newCheck = t.checkListed || now.After(t.checkUntil)
	t.checkUntil, t.checkListed = now.Add(checkTime), false
	return newCheck
}

func (t *contactTracker) listTools(transport string, now time.Time) {
	if now.Before(t.checkUntil) && !t.checkListed {
		t.checkListed = true // a check lists once
		return
	}
	t.checkUntil = time.Time{}
	t.reach(ListedTools, transport, now)
}

func (t *contactTracker) callTool(transport string, now time.Time) {
	if now.After(t.checkUntil) {
		t.reach(CalledTool, transport, now)
	}
}
