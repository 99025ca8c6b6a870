// Package natsclient sends one request and reports its honest outcome: answered,
// not sent, or unknown.
//
// It dials again by itself instead of letting nats.go reconnect. Each connection is
// thereby proved able to hear replies before it carries a request, and the next one
// can be ready before a server that is being retired closes the last.
package natsclient

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/telemetry"
)

// startWait covers a server that is silent until it gets a TLS handshake.
const startWait = shortSilence + time.Second

// Options say how to reach the broker. The files are read at each attempt to connect.
type Options struct {
	URL                        string // one or more servers, with commas between, in order of preference
	InboxPrefix                string
	User, Password, Token      string // for a server whose URL holds none
	Creds, NKey, Cert, Key, CA string // paths
}

// A Client keeps a connection to the broker for as long as it runs.
type Client struct {
	options  Options
	recorder *telemetry.Recorder
	inbox    string // the same on every connection, so that a reply can outlive one
	services map[string]nats.MsgHandler
	pending  pendingTable
	batch    batch

	link      atomic.Pointer[link] // that carries new requests; nil while there is none
	switching sync.Mutex           // keeps the reports of link's changes in order

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a client that has not dialled yet.
func New(options Options, recorder *telemetry.Recorder) *Client {
	return &Client{
		options:  options,
		recorder: recorder,
		inbox:    options.InboxPrefix + "." + rand.Text() + ".",
		services: map[string]nats.MsgHandler{},
		pending:  pendingTable{requests: map[string]*Pending{}},
	}
}

// Serve answers requests on a subject; a nil answer is not sent. Call it before Start.
func (c *Client) Serve(subject string, answer func(request []byte) []byte) {
	c.services[subject] = func(request *nats.Msg) {
		defer c.recoverPanic(nil)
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
	attempted := make(chan struct{})
	c.running.Go(func() { c.keepConnected(ctx, sync.OnceFunc(func() { close(attempted) })) })
	select {
	case <-attempted:
	case <-time.After(startWait):
	}
}

// Close ends the connection for good.
func (c *Client) Close() {
	c.stop()
	c.running.Wait()
}

// Connected reports whether a request could be sent now.
func (c *Client) Connected() bool { return c.link.Load() != nil }

// Conn returns the present connection, or nil while there is none.
func (c *Client) Conn() *nats.Conn {
	if l := c.link.Load(); l != nil {
		return l.conn
	}
	return nil
}

// MaxPayload is the size of the largest message that the broker carries. While there
// is no connection it is NATS's default.
func (c *Client) MaxPayload() int {
	if l := c.link.Load(); l != nil {
		return int(l.conn.MaxPayload())
	}
	return 1 << 20
}
