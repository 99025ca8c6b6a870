// Package botarmy speaks to Bot Army: its subjects, its requests, what its replies
// prove, and how much may be asked of it at once. Requests are structs, so only the
// keys that this package declares can reach it.
package botarmy

import (
	"sync/atomic"
	"time"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/trace"
)

// A Client is the bridge's way to Bot Army. It is safe for concurrent use.
type Client struct {
	// Replicated says that other bridges serve the same callers. Set it before the first request.
	Replicated bool

	broker   *natsclient.Client
	recorder *telemetry.Recorder
	backlog  *backlog
	sweeps   sweeps

	taskBytes atomic.Int64         // the mean size of a task on the heaviest page of the list; 0 before the first
	lostPage  atomic.Pointer[span] // a page of the list that may have been too large to arrive, or nil

	looking chan struct{} // holds a value while a look is under way
}

// New returns a client that reaches Bot Army through the broker.
func New(broker *natsclient.Client, recorder *telemetry.Recorder) *Client {
	c := &Client{broker: broker, recorder: recorder, looking: make(chan struct{}, 1)}
	c.backlog = newBacklog(c.noReply)
	recorder.WatchBotArmy(Subjects(), c.backlog.size)
	return c
}

// A Requester makes the requests of one tool call, one after another.
type Requester struct {
	Client        *Client
	Caller        string
	MaxCalls      int  // the caller's requests that may be outstanding
	Writing       bool // the call is a write, so its look-up shares the room kept for writes
	CorrelationID string
	Trace         trace.Context

	// Waited is the time spent waiting for replies.
	Waited time.Duration

	asked, quiet bool // see backlog.admit
}
