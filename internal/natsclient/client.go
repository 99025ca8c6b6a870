// Package natsclient sends one request and reports its honest outcome: answered,
// not sent, or unknown. No request is held back to be sent later.
package natsclient

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// startWait is the longest that a silent broker delays the bridge's start.
const startWait = 3 * time.Second

// Options say how to reach the broker. The files are read again as it reconnects.
type Options struct {
	URL                        string // one or more servers, with commas between, in order of preference
	InboxPrefix                string
	User, Password, Token      string // for a server whose URL holds none
	Creds, NKey, Cert, Key, CA string // paths
}

// A Monitor is told what happens to the connection.
type Monitor interface {
	NATSState(connected bool, detail string)
	NATSError(kind, detail string)
	Panicked(where string, cause any)
}

// A Client keeps a connection to the broker for as long as it runs.
type Client struct {
	options  Options
	monitor  Monitor
	inbox    string                     // starts every reply's subject, across reconnects
	handlers map[string]nats.MsgHandler // by subject
	reads    batch

	stop      func()
	attempted func() // lets Start return

	mu sync.Mutex
	// link is nil while there is no connection. Callers ask it rather than nats.go,
	// which holds the connection's mutex while it dials.
	link     *link
	pending  map[string]*Pending // by the reply's subject
	requests uint64
}

// New returns a client that has not dialled yet.
func New(options Options, monitor Monitor) *Client {
	c := &Client{options: options, monitor: monitor, inbox: options.InboxPrefix + "." + rand.Text() + ".", pending: map[string]*Pending{}}
	c.handlers = map[string]nats.MsgHandler{c.inbox + "*": c.receive}
	return c
}

// Serve answers requests on a subject; a nil answer is not sent. Call it before Start.
func (c *Client) Serve(subject string, answer func(request []byte) []byte) {
	c.handlers[subject] = func(request *nats.Msg) {
		defer c.recoverPanic()
		// Whoever sent the request chose the reply's subject, which must not be one of Bot Army's.
		if !strings.HasPrefix(request.Reply, c.options.InboxPrefix+".") {
			return
		}
		if reply := answer(request.Data); reply != nil {
			_ = request.Respond(reply) // the requester's timeout covers a lost reply
		}
	}
}

// Start returns after the first attempt to connect, and keeps trying until Close.
func (c *Client) Start() {
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	starting, attempted := context.WithTimeout(ctx, startWait)
	c.attempted = attempted
	go c.keepConnected(ctx)
	<-starting.Done()
}

// Close ends the connection for good.
func (c *Client) Close() {
	c.stop()
	c.setLink(nil)
}

// Connected reports whether a request could be sent now.
func (c *Client) Connected() bool { return c.Conn() != nil }

// Conn returns the present connection, or nil while there is none.
func (c *Client) Conn() *nats.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil
	}
	return c.link.conn
}

// MaxPayload is the size of the largest message that the broker carries. While there
// is no connection it is NATS's default.
func (c *Client) MaxPayload() int {
	if conn := c.Conn(); conn != nil {
		return int(conn.MaxPayload())
	}
	return 1 << 20
}

// recoverPanic is deferred wherever a message from the broker runs other packages' code.
func (c *Client) recoverPanic() {
	if cause := recover(); cause != nil {
		c.monitor.Panicked("nats", cause)
	}
}
