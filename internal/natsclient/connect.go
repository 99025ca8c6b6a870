package natsclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	shortestPause = 50 * time.Millisecond
	longestPause  = time.Second

	// connectTimeout is for each of the dial, the handshake and the subscriptions.
	connectTimeout = 5 * time.Second
)

// A link is one connection to the broker.
type link struct {
	conn     *nats.Conn
	lost     context.Context
	cut      context.CancelCauseFunc
	retiring context.Context // ends with lost, or when the server enters lame duck mode

	// unconfirmed counts, by subject, the requests for which neither a message nor a
	// denial has come back. Client.mu guards it.
	unconfirmed map[string]int
}

func (l *link) usable() bool { return l != nil && l.lost.Err() == nil }

// An endpoint is a server in Options.URL.
type endpoint struct {
	url      string
	tlsFirst bool // begin with the TLS handshake, for a server that has handshake_first
	tlsOnly  bool // that has worked, so the login is never again sent in plain text
}

// keepConnected stands in for the reconnecting of nats.go, which gives up for good on an
// error that it does not know, keeps its first nkey, and blocks publishers while it dials.
//
// A link to a retiring server carries requests until there is another, and after
// that still hears replies until the server closes it.
func (c *Client) keepConnected(ctx context.Context, attempted func()) {
	var servers []*endpoint
	for server := range strings.SplitSeq(c.options.URL, ",") {
		expectsTLS := strings.HasPrefix(server, "tls:") || c.options.CA != ""
		servers = append(servers, &endpoint{url: server, tlsFirst: expectsTLS})
	}
	for pause := shortestPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		l, err := c.dial(ctx, servers)
		if err == nil {
			c.link.Store(l)
			c.recorder.NATSState(true, l.conn.ConnectedAddr())
			attempted()
			<-l.retiring.Done()
			err = context.Cause(l.retiring)
			pause = shortestPause
		}
		if ctx.Err() == nil && !c.Connected() {
			c.recorder.NATSState(false, err.Error())
		}
		attempted()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// dial returns a link to the first server that accepts one, or else every server's error.
func (c *Client) dial(ctx context.Context, servers []*endpoint) (*link, error) {
	var failures []string
	for _, server := range servers {
		l, err := c.open(ctx, server)
		// An ordinary server answers the handshake with its greeting, in plain text.
		if _, greeted := errors.AsType[tls.RecordHeaderError](err); greeted {
			server.tlsFirst = false
			l, err = c.open(ctx, server)
		}
		if err == nil {
			server.tlsOnly = server.tlsOnly || server.tlsFirst
			return l, nil
		}
		// A server that sends no greeting may be waiting for the handshake.
		server.tlsFirst = server.tlsFirst || os.IsTimeout(err)
		if loginRefusal.MatchString(err.Error()) {
			c.recorder.NATSError("authorization", err.Error())
		}
		failures = append(failures, server.describe(err))
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

var localAddress = regexp.MustCompile(`\S+->`)

// describe leaves out the URL's login, and the local port, which would make each
// attempt's failure look new to the log.
func (e *endpoint) describe(err error) string {
	address := e.url[strings.LastIndex(e.url, "@")+1:]
	return address + ": " + localAddress.ReplaceAllString(err.Error(), "")
}

// open returns a link once the broker has accepted every subscription, so that no
// request is sent whose reply could not be heard.
func (c *Client) open(ctx context.Context, server *endpoint) (*link, error) {
	lost, cut := context.WithCancelCause(ctx)
	retiring, retire := context.WithCancel(lost)
	l := &link{lost: lost, cut: cut, retiring: retiring, unconfirmed: map[string]int{}}
	options := nats.Options{
		Name:                    "aipi-bridge",
		Url:                     server.url,
		InboxPrefix:             c.options.InboxPrefix,
		Secure:                  server.tlsOnly,
		TLSHandshakeFirst:       server.tlsFirst && !strings.HasPrefix(server.url, "ws"),
		IgnoreDiscoveredServers: true,
		SkipHostLookup:          true, // the dial does it, under the timeout
		Timeout:                 connectTimeout,
		FlusherTimeout:          2 * time.Second,
		PingInterval:            2 * time.Second,
		MaxPingsOut:             3,
		AsyncErrorCB:            func(_ *nats.Conn, _ *nats.Subscription, err error) { c.brokerError(l, err) },
		LameDuckModeHandler:     func(*nats.Conn) { retire() },
		ClosedCB:                func(conn *nats.Conn) { cut(conn.LastError()) },
	}
	err := addCredentials(&options, c.options)
	if err == nil {
		l.conn, err = options.Connect()
	}
	if err == nil {
		context.AfterFunc(lost, l.conn.Close)
		err = c.subscribe(l.conn)
	}
	if err != nil {
		cut(err)
	}
	return l, err
}

func (c *Client) subscribe(conn *nats.Conn) error {
	if !conn.HeadersSupported() {
		return errors.New("the broker has no message headers: it needs NATS 2.2 or later")
	}
	_, err := conn.ChanSubscribe(c.inbox+"*", c.replies)
	for subject, handler := range c.services {
		// The queue has a request delivered once while two links overlap.
		_, failed := conn.QueueSubscribe(subject, "aipi-bridge", handler)
		err = cmp.Or(err, failed)
	}
	flushed := conn.FlushTimeout(connectTimeout)
	return cmp.Or(conn.LastError(), err, flushed)
}
