// Package botarmy speaks to Bot Army: its subjects, its requests, what its replies
// prove, and how much may be asked of it at once. Requests are structs, so only the
// keys that this package declares can reach it.
package botarmy

import (
	"sync/atomic"
	"time"

	"aipibridge/internal/natsclient"
)

// A Monitor is told how Bot Army deals with the bridge's requests.
type Monitor interface {
	WatchBotArmy(subjects []string, outstanding func() int)
	// BotArmyState takes an empty fault for a proper answer, a plain no included.
	BotArmyState(subject, fault string)
	Panicked(where string, cause any)
}

// A Client is the bridge's way to Bot Army. It is safe for concurrent use.
type Client struct {
	// Replicated says that other bridges serve the same callers. Set it before the first request.
	Replicated bool

	broker   *natsclient.Client
	monitor  Monitor
	backlog  backlog
	readings readings
	pages    pageSizer
	listed   atomic.Int64 // when a page of the list last came, and so a sweep began, in Unix seconds
}

// New returns a client that reaches Bot Army through the broker.
func New(broker *natsclient.Client, monitor Monitor) *Client {
	c := &Client{broker: broker, monitor: monitor}
	c.backlog.lost = c.noReply
	monitor.WatchBotArmy(Subjects(), c.backlog.size)
	return c
}

// A Requester makes the requests of one tool call, one after another.
type Requester struct {
	Client        *Client
	Caller        string
	MaxCalls      int  // the caller's requests that may be outstanding
	Writing       bool // the call is a write, so its lookup shares the room kept for writes
	CorrelationID string
	// The caller's W3C trace context, or empty.
	TraceParent, TraceState string

	// Waited is the time spent waiting for replies.
	Waited time.Duration
}
