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

// A limiter bounds the number of connections. Each is in one of three queues, the longest
// waiting first. Active ones are never evicted, so strangers cannot keep a caller out, as
// they could with netutil.LimitListener.
type limiter struct {
	net.Listener
	limit   int
	onEvict func()

	mu        sync.Mutex
	strangers list.List // have shown no valid credential
	idle      list.List // have shown one
	active    list.List // carry a caller's stream or call
}

// LimitConnections returns a listener that closes a waiting connection to admit one over the limit.
func LimitConnections(listener net.Listener, limit int, onEvict func()) net.Listener {
	return &limiter{Listener: listener, limit: limit, onEvict: onEvict}
}

// A conn is a connection that a limiter counts.
type conn struct {
	net.Conn
	limiter *limiter
	queue   *list.List // nil once it is closed
	place   *list.Element
}

func (l *limiter) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, limiter: l, queue: &l.strangers}
	if evicted := l.admit(c); evicted != nil {
		evicted.Close()
		l.onEvict()
	}
	return c, nil
}

// admit counts a new connection, and returns the one to close for it, if any. That is
// the new one itself if all the others are active.
func (l *limiter) admit(c *conn) (evicted *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.place = l.strangers.PushBack(c)
	if l.strangers.Len()+l.idle.Len()+l.active.Len() <= l.limit {
		return nil
	}
	// From the longer queue, or the last few new connections would evict each other unheard.
	queue := &l.strangers
	if l.idle.Len() >= queue.Len() {
		queue = &l.idle
	}
	evicted = queue.Front().Value.(*conn)
	evicted.moveTo(nil) // now, so that no call can start on it
	return evicted
}

// markActive protects the connection from eviction until markIdle, unless too many are active.
func (c *conn) markActive() *outcome.Refusal {
	l := c.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.queue == nil || l.active.Len() >= maxActive(l.limit) {
		return overloaded("nearly all connections carry a stream or a call")
	}
	c.moveTo(&l.active)
	return nil
}

func (c *conn) markIdle() {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	c.moveTo(&c.limiter.idle)
}

// moveTo is called with the limiter's mutex held. A closed connection stays in no queue.
func (c *conn) moveTo(queue *list.List) {
	if c.queue == nil {
		return
	}
	c.queue.Remove(c.place)
	c.queue = queue
	if queue != nil {
		c.place = queue.PushBack(c)
	}
}

func (c *conn) Close() error {
	c.limiter.mu.Lock()
	c.moveTo(nil)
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
