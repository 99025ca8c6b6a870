package natsclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// A server that says nothing is soon passed over for the next. If none answers,
	// the link may just be slow, so the next round waits longer.
	shortSilence = 2 * time.Second
	longSilence  = 8 * time.Second

	// handshakeTimeout leaves room for four round trips on a slow link.
	handshakeTimeout = 15 * time.Second
	writeTimeout     = 2 * time.Second

	// serviceQueue has a request delivered once while two links overlap.
	serviceQueue = "aipi-bridge"
)

// A dialer opens links to the listed servers, and to no others.
type dialer struct {
	client  *Client
	servers []*endpoint
	silence time.Duration
}

// An endpoint is a listed server, with what has been learnt of it.
type endpoint struct {
	url      string
	tlsFirst bool // it last wanted the TLS handshake before its greeting
	tlsOnly  bool // it once did, so it is never again spoken to in plain text
}

func newDialer(c *Client) *dialer {
	d := &dialer{client: c, silence: shortSilence}
	for url := range strings.SplitSeq(c.options.URL, ",") {
		d.servers = append(d.servers, &endpoint{url: url})
	}
	return d
}

// dial returns a link to the first server that accepts one, or else every server's error.
func (d *dialer) dial(ctx context.Context) (*link, error) {
	login, err := credentials(d.client.options)
	if err != nil {
		return nil, err
	}
	silence := d.silence
	d.silence = shortSilence
	var failures []string
	for _, server := range d.servers {
		l, err := d.dialServer(ctx, server, login, silence)
		if err == nil {
			return l, nil
		}
		if refusesLogin(err) {
			d.client.recorder.NATSError("authorization", err.Error())
		}
		if errors.Is(err, errSilent) {
			d.silence = longSilence
		}
		failures = append(failures, err.Error())
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

// dialServer finds out whether the server has handshake_first: such a one sends no
// greeting, and any other greets a TLS handshake in plain text.
func (d *dialer) dialServer(ctx context.Context, server *endpoint, login []nats.Option, silence time.Duration) (*link, error) {
	first := &socket{silence: silence}
	l, err := d.client.open(ctx, *server, login, first)
	_, greeted := errors.AsType[tls.RecordHeaderError](err)
	if wrongWay := greeted || !server.tlsFirst && first.Conn != nil && !first.heard; !wrongWay || strings.HasPrefix(server.url, "ws") {
		return l, err
	}
	other := endpoint{url: server.url, tlsFirst: !server.tlsFirst, tlsOnly: true}
	second := &socket{silence: silence}
	l, otherErr := d.client.open(ctx, other, login, second)
	if otherErr == nil {
		*server = other
	} else if _, greeted := errors.AsType[tls.RecordHeaderError](otherErr); greeted || !second.heard {
		return nil, err // the second attempt has learnt nothing
	}
	return l, otherErr
}

// open returns a link once the broker has accepted every subscription.
func (c *Client) open(ctx context.Context, server endpoint, login []nats.Option, s *socket) (*link, error) {
	l := newLink(ctx)
	l.socket, s.link = s, l
	defer s.endHandshake()

	var err error
	l.conn, err = nats.Connect(server.url, slices.Concat(login, []nats.Option{
		nats.Name("aipi-bridge"),
		nats.NoReconnect(),
		nats.SetCustomDialer(s),
		nats.SkipHostLookup(), // Dial does it, under its timeout
		nats.Timeout(handshakeTimeout),
		nats.FlusherTimeout(writeTimeout),
		nats.PingInterval(0),
		nats.CustomInboxPrefix(c.options.InboxPrefix),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.brokerError(l, err) }),
		nats.LameDuckModeHandler(once(func(*nats.Conn) { close(l.lameDuck) })),
		nats.ClosedHandler(once(func(conn *nats.Conn) { l.cut(conn.LastError()); close(l.closed) })),
		func(o *nats.Options) error {
			o.Secure, o.TLSHandshakeFirst = o.Secure || server.tlsOnly, server.tlsFirst
			return nil
		},
	})...)
	if err == nil {
		if err = c.subscribe(l); err == nil {
			return l, nil
		}
		s.Close()
		l.conn.Close()
	}
	l.cut(err)
	return nil, cmp.Or(s.failure, err)
}

func once(handler nats.ConnHandler) nats.ConnHandler {
	var first sync.Once
	return func(conn *nats.Conn) { first.Do(func() { handler(conn) }) }
}

func (c *Client) subscribe(l *link) error {
	if !l.conn.HeadersSupported() {
		return errors.New("the broker has no message headers: it needs NATS 2.2 or later")
	}
	l.replies = make(chan *nats.Msg, maxQueuedReplies)
	if _, err := l.conn.ChanSubscribe(c.inbox+"*", l.replies); err != nil {
		return err
	}
	for subject, handler := range c.services {
		service, err := l.conn.QueueSubscribe(subject, serviceQueue, handler)
		if err != nil {
			return err
		}
		l.services = append(l.services, service)
	}
	err := l.conn.FlushTimeout(pingTimeout)
	return cmp.Or(l.conn.LastError(), err)
}
