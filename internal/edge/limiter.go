package edge

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"sync"
	"syscall"

	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
)

// reservedDescriptors are for the journal, the callers file, NATS, the issuer and the admin listener.
const reservedDescriptors = 128

func withinDescriptorLimit(connections int, recorder *telemetry.Recorder) int {
	var descriptors syscall.Rlimit // Go has raised the soft limit as far as it can
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors) != nil {
		return connections
	}
	room := descriptors.Cur - min(reservedDescriptors, descriptors.Cur/2)
	if room >= uint64(connections) {
		return connections
	}
	recorder.Log().Warn("connection limit lowered", "limit", room, "descriptors", descriptors.Cur,
		"detail", "raise the limit on open files to reach MAX_CONNECTIONS")
	return int(room)
}

// Streams leave some connections for calls, and both together leave some for probes.
func maxStreams(connections int) int { return max(1, connections*7/8) }
func maxActive(connections int) int  { return connections - connections/32 }

// A limiter bounds the number of connections. When it is full, a new one evicts one
// that is doing nothing for a caller, so that neither idle nor unauthenticated peers
// can keep a caller out.
type limiter struct {
	net.Listener
	limit   int
	onEvict func()

	mu   sync.Mutex
	open int
	// The connections that may be evicted, longest-waiting first.
	unauthenticated, idle list.List
}

// LimitConnections returns a listener that closes its oldest connection to admit one over the limit.
func LimitConnections(listener net.Listener, limit int) net.Listener {
	return &limiter{Listener: listener, limit: limit, onEvict: func() {}}
}

// A conn is a connection that a limiter counts.
type conn struct {
	net.Conn
	limiter *limiter
	queue   *list.List // nil while it is active
	place   *list.Element
	closed  bool
}

func (l *limiter) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: accepted, limiter: l}
		evicted := l.admit(c)
		if evicted != nil {
			evicted.Close()
			l.onEvict()
		}
		if evicted != c {
			return c, nil
		}
	}
}

// admit counts a new connection, and returns the one to close for it, if any.
func (l *limiter) admit(c *conn) (evicted *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open++; l.open > l.limit {
		// From the longer queue, or the last few new ones would evict each other unheard.
		queue := &l.unauthenticated
		if l.idle.Len() > queue.Len() {
			queue = &l.idle
		}
		if queue.Len() == 0 {
			return c
		}
		evicted = queue.Front().Value.(*conn)
		evicted.release()
	}
	c.moveTo(&l.unauthenticated)
	return evicted
}

func (c *conn) moveTo(queue *list.List) {
	if c.queue != nil && c.queue == queue {
		queue.MoveToBack(c.place)
		return
	}
	if c.queue != nil {
		c.queue.Remove(c.place)
	}
	if c.queue, c.place = queue, nil; queue != nil {
		c.place = queue.PushBack(c)
	}
}

func (c *conn) release() {
	if !c.closed {
		c.closed = true
		c.limiter.open--
		c.moveTo(nil)
	}
}

// markActive protects the connection from eviction until markIdle, unless too many are active.
func (c *conn) markActive() *outcome.Refusal {
	l := c.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.closed || l.open-l.unauthenticated.Len()-l.idle.Len() >= maxActive(l.limit) {
		return overloaded("nearly all connections carry a stream or a call")
	}
	c.moveTo(nil)
	return nil
}

func (c *conn) markIdle() {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	if !c.closed {
		c.moveTo(&c.limiter.idle)
	}
}

func (c *conn) Close() error {
	c.limiter.mu.Lock()
	c.release()
	c.limiter.mu.Unlock()
	return c.Conn.Close()
}

func (c *conn) address() netip.Addr { return c.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap() }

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
