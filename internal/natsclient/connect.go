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
	retryPause = 250 * time.Millisecond

	// connectTimeout is for each of the dial, the handshake and the subscriptions.
	connectTimeout = 5 * time.Second
)

// A link is a connection between two reconnects.
type link struct {
	conn    *nats.Conn
	version string // the server's

	// unheardWrites counts, by subject, the writes for which neither a message nor a denial has come back.
	unheardWrites map[string]int
}

// keepConnected makes a new connection whenever nats.go gives one up or cannot mend it: after
// a refused login, which may need a new nkey, an error that it does not know, or a change of TLS mode.
func (c *Client) keepConnected(ctx context.Context) {
	d := dialer{Client: c, tlsFirst: map[string]bool{}}
	for server := range strings.SplitSeq(c.options.URL, ",") {
		d.servers = append(d.servers, server)
		d.tlsFirst[server] = strings.HasPrefix(server, "tls:") || c.options.CA != ""
	}
	for {
		closed, hangUp := context.WithCancelCause(ctx)
		conn, err := d.dial(hangUp)
		if err != nil {
			hangUp(err)
		}
		<-closed.Done()
		c.setLink(nil)
		conn.Close()
		if ctx.Err() != nil {
			return
		}
		c.down(context.Cause(closed))
		if !Sleep(ctx, 2*retryPause) {
			return
		}
	}
}

// A dialer finds a server that accepts the bridge, and the way in which it starts TLS.
type dialer struct {
	*Client
	servers  []string
	tlsFirst map[string]bool // begin with the TLS handshake, for a server that has handshake_first
	tlsOnly  bool            // that has worked, so the login is never again sent in plain text
}

// dial returns a connection to the first server that accepts one, or else every server's error.
func (d *dialer) dial(hangUp func(error)) (*nats.Conn, error) {
	var failures []string
	for _, server := range d.servers {
		conn, err := d.connect(hangUp, server)
		if greetedInPlainText(err) {
			d.tlsFirst[server] = false
			conn, err = d.connect(hangUp, server)
		}
		if err == nil {
			d.tlsOnly = d.tlsOnly || d.tlsFirst[server]
			return conn, nil
		}
		if os.IsTimeout(err) {
			d.tlsFirst[server] = true // a server that sends no greeting may be waiting for the handshake
		}
		if loginRefusal.MatchString(err.Error()) {
			d.monitor.NATSError("authorization", err.Error())
		}
		withoutLogin := server[strings.LastIndex(server, "@")+1:]
		failures = append(failures, withoutLogin+": "+err.Error())
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

// greetedInPlainText recognises an ordinary server's answer to a TLS handshake that came first.
func greetedInPlainText(err error) bool {
	_, greeted := errors.AsType[tls.RecordHeaderError](err)
	return greeted
}

func (d *dialer) connect(hangUp func(error), server string) (*nats.Conn, error) {
	options := nats.Options{
		Name:              "aipi-bridge",
		Url:               server,
		InboxPrefix:       d.options.InboxPrefix,
		Secure:            d.tlsOnly,
		TLSHandshakeFirst: d.tlsFirst[server] && !strings.HasPrefix(server, "ws"),
		SkipHostLookup:    true, // the dial does it, under the timeout
		Timeout:           connectTimeout,
		FlusherTimeout:    2 * time.Second,
		PingInterval:      2 * time.Second,
		MaxPingsOut:       3,

		AllowReconnect:          true,
		MaxReconnect:            -1,
		ReconnectWait:           retryPause,
		ReconnectBufSize:        -1, // a request that was refused must not go out later
		NoRandomize:             true,
		IgnoreDiscoveredServers: true,

		// nats.go makes these calls one at a time.
		ConnectedCB: func(conn *nats.Conn) {
			if err := cmp.Or(conn.SetServerPool(d.servers), d.subscribe(conn)); err != nil {
				hangUp(err)
				return
			}
			d.up(hangUp, conn)
		},
		ReconnectedCB:     func(conn *nats.Conn) { d.up(hangUp, conn) },
		DisconnectedErrCB: func(_ *nats.Conn, err error) { d.down(err) },
		ReconnectErrCB: func(_ *nats.Conn, err error) {
			d.down(err)
			if greetedInPlainText(err) || os.IsTimeout(err) {
				hangUp(err) // the server may start TLS the other way
			}
		},
		LameDuckModeHandler: func(conn *nats.Conn) {
			d.down(errors.New("the server is in lame duck mode"))
			_ = conn.ForceReconnect() // it fails only on a closed connection
		},
		AsyncErrorCB: func(_ *nats.Conn, _ *nats.Subscription, err error) { d.brokerError(err, hangUp) },
		ClosedCB:     func(conn *nats.Conn) { hangUp(conn.LastError()) },
	}
	if err := addCredentials(&options, d.options); err != nil {
		return nil, err
	}
	return options.Connect()
}

func (c *Client) subscribe(conn *nats.Conn) (err error) {
	for subject, handler := range c.handlers {
		_, failed := conn.Subscribe(subject, handler)
		err = cmp.Or(err, failed)
	}
	if !conn.HeadersSupported() {
		return errors.New("the broker has no message headers: it needs NATS 2.2 or later")
	}
	return err
}

// up lets requests through once the broker has accepted every subscription, so that
// none is sent whose reply could not be heard.
func (c *Client) up(hangUp func(error), conn *nats.Conn) {
	flushed := conn.FlushTimeout(connectTimeout)
	if err := cmp.Or(conn.LastError(), flushed); err != nil {
		hangUp(err)
		return
	}
	c.setLink(&link{conn: conn, version: conn.ConnectedServerVersion(), unheardWrites: map[string]int{}})
	c.monitor.NATSState(true, conn.ConnectedAddr())
	c.attempted()
}

// localAddress would make each attempt's failure look new to the log.
var localAddress = regexp.MustCompile(`\S+->`)

func (c *Client) down(cause error) {
	if cause == nil {
		return // the bridge has hung up, and has reported why
	}
	c.setLink(nil)
	c.monitor.NATSState(false, localAddress.ReplaceAllString(cause.Error(), ""))
	c.attempted()
}

// setLink ends the reads that were sent on the last link. Writes go on listening.
func (c *Client) setLink(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link = l
	for _, p := range c.pending {
		if !p.SurvivesReconnect {
			p.finish(nil, ErrLinkLost)
		}
	}
}
