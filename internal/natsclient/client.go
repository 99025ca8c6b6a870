// Package natsclient sends one request and reports its honest outcome: answered,
// not sent, or unknown.
//
// It dials again by itself instead of letting nats.go reconnect. Each connection
// is thereby proved able to hear replies before it carries a request, and no
// request can wait in a buffer for the next one.
package natsclient

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/telemetry"
)

const (
	dialTimeout = 2 * time.Second
	firstRedial = 50 * time.Millisecond
	lastRedial  = time.Second

	// A frozen link is given up after three intervals at most.
	pingInterval = 2 * time.Second
	missedPings  = 2
)

// Options say how to reach the broker. The files are read at each attempt to connect.
type Options struct {
	URL                        string // one or more servers, with commas between
	InboxPrefix                string
	Creds, NKey, Cert, Key, CA string // paths
}

// A Client keeps a connection to the broker for as long as it runs.
type Client struct {
	options  Options
	recorder *telemetry.Recorder
	inbox    string // the same on every connection, so that a reply can outlive one
	services map[string]nats.MsgHandler

	link    atomic.Pointer[link] // nil while there is none
	pending pendingTable

	stop    context.CancelFunc
	running sync.WaitGroup
}

// A link is one connection.
type link struct {
	conn *nats.Conn
	lost context.Context
	cut  context.CancelCauseFunc

	// Guarded by pendingTable.mu.
	denied    map[string]*denials // by subject
	abandoned map[string]int      // requests that were given up unanswered, by subject
}

// Dial opens the socket for nats.go, and closes it when the link is cut. Neither a
// handshake nor a last flush can then wait on a frozen broker.
func (l *link) Dial(network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	socket, err := dialer.DialContext(l.lost, network, address)
	if err == nil {
		context.AfterFunc(l.lost, func() { socket.Close() })
	}
	return socket, err
}

// New returns a client that has not dialled yet.
func New(options Options, recorder *telemetry.Recorder) *Client {
	c := &Client{options: options, recorder: recorder, inbox: options.InboxPrefix + "." + rand.Text() + "."}
	c.pending.requests = map[string]*Pending{}
	c.services = map[string]nats.MsgHandler{c.inbox + "*": c.receive}
	return c
}

// Serve answers requests on a subject; a nil answer is not sent. Call it before Start.
func (c *Client) Serve(subject string, answer func(request []byte) []byte) {
	c.services[subject] = func(request *nats.Msg) {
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
	case <-time.After(dialTimeout):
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

func (c *Client) keepConnected(ctx context.Context, attempted func()) {
	for pause := firstRedial; ; pause = min(2*pause, lastRedial) {
		l, err := c.dial(ctx)
		if err == nil {
			c.link.Store(l)
			c.recorder.NATSState(true, l.conn.ConnectedAddr())
			attempted()
			<-l.lost.Done()
			c.link.Store(nil)
			c.pending.linkLost(l)
			l.conn.Close()
			pause, err = firstRedial, context.Cause(l.lost)
		}
		if ctx.Err() != nil {
			return
		}
		if refusesLogin(err) {
			c.recorder.NATSError("authorization", err.Error())
		}
		c.recorder.NATSState(false, err.Error())
		attempted()
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (c *Client) dial(ctx context.Context) (*link, error) {
	credentials, err := credentials(c.options)
	if err != nil {
		return nil, err
	}
	l := &link{denied: map[string]*denials{}, abandoned: map[string]int{}}
	l.lost, l.cut = context.WithCancelCause(ctx)
	l.conn, err = nats.Connect(c.options.URL, append(credentials,
		nats.Name("aipi-bridge"),
		nats.NoReconnect(),
		nats.SetCustomDialer(l),
		nats.SkipHostLookup(), // Dial does it, under its timeout
		nats.Timeout(dialTimeout),
		nats.FlusherTimeout(dialTimeout),
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(missedPings),
		nats.CustomInboxPrefix(c.options.InboxPrefix),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.brokerError(l, err) }),
		nats.ClosedHandler(func(conn *nats.Conn) { l.cut(conn.LastError()) }),
	)...)
	if err == nil {
		if err = c.subscribe(l.conn); err != nil {
			l.conn.Close()
		}
	}
	if err != nil {
		l.cut(err)
		return nil, err
	}
	return l, nil
}

// subscribe returns once the broker has accepted every subscription.
func (c *Client) subscribe(conn *nats.Conn) error {
	if !conn.HeadersSupported() {
		return errors.New("the broker has no message headers: it needs NATS 2.2 or later")
	}
	for subject, handler := range c.services {
		if _, err := conn.Subscribe(subject, handler); err != nil {
			return err
		}
	}
	if err := conn.FlushTimeout(dialTimeout); err != nil {
		return fmt.Errorf("the broker does not answer: %w", err)
	}
	return conn.LastError()
}
