package server

import (
	"container/list"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"syscall"

	"aipibridge/internal/outcome"
)

// reservedDescriptors are for the journal, the callers file, NATS, the issuer and the admin listener.
const reservedDescriptors = 128

func withinDescriptorLimit(connections int, log *slog.Logger) int {
	var descriptors syscall.Rlimit // Go has raised the soft limit as far as it can
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors); err != nil {
		return connections
	}
	room := descriptors.Cur - min(reservedDescriptors, descriptors.Cur/2)
	if room >= uint64(connections) {
		return connections
	}
	log.Warn("connection limit lowered", "limit", room, "descriptors", descriptors.Cur,
		"detail", "raise the limit on open files to reach MAX_CONNECTIONS")
	return int(room)
}

// Streams leave some connections for calls, and both together leave some for probes.
func maxStreams(connections int) int { return max(1, connections*7/8) }
func maxActive(connections int) int  { return connections - connections/32 }

// A limiter bounds the number of connections. A connection is active while it carries a
// caller's stream or call, and otherwise idle. Only idle ones are evicted, so strangers
// cannot keep a caller out, as they could with netutil.LimitListener.
type limiter struct {
	net.Listener
	limit   int
	onEvict func()

	mu     sync.Mutex
	active int
	idle   list.List // of *conn, the longest idle first
}

// LimitConnections returns a listener that closes its longest idle connection to admit one over the limit.
func LimitConnections(listener net.Listener, limit int, onEvict func()) net.Listener {
	return &limiter{Listener: listener, limit: limit, onEvict: onEvict}
}

// A conn is a connection that a limiter counts.
type conn struct {
	net.Conn
	limiter *limiter
	place   *list.Element // among the idle; nil while it is active
	closed  bool
}

func (l *limiter) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, limiter: l}
	l.mu.Lock()
	c.place = l.idle.PushBack(c)
	oldest := l.idle.Front().Value.(*conn)
	full := l.active+l.idle.Len() > l.limit
	if full {
		oldest.release()
	}
	l.mu.Unlock()

	if full {
		oldest.Conn.Close()
		l.onEvict()
	}
	return c, nil
}

// markActive protects an idle connection from eviction until markIdle, unless too many are active.
func (c *conn) markActive() *outcome.Refusal {
	l := c.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.closed || l.active >= maxActive(l.limit) {
		return overloaded("nearly all connections carry a stream or a call")
	}
	l.idle.Remove(c.place)
	c.place = nil
	l.active++
	return nil
}

// markIdle makes the connection the last to be evicted.
func (c *conn) markIdle() {
	l := c.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case c.closed:
	case c.place != nil:
		l.idle.MoveToBack(c.place)
	default:
		l.active--
		c.place = l.idle.PushBack(c)
	}
}

// release stops counting the connection. The limiter's mutex is held.
func (c *conn) release() {
	switch {
	case c.closed:
	case c.place != nil:
		c.limiter.idle.Remove(c.place)
	default:
		c.limiter.active--
	}
	c.closed = true
}

func (c *conn) Close() error {
	c.limiter.mu.Lock()
	c.release()
	c.limiter.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http get a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

func connOf(ctx context.Context) *conn { return ctx.Value(connKey{}).(*conn) }
