package edge

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"sync"

	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
)

// The door bounds the number of connections. When it is full, a newcomer takes
// the place of one that is doing nothing for a valid caller, so that neither idle
// nor unauthenticated peers can keep such a caller out.
type door struct {
	net.Listener
	limit    int
	recorder *telemetry.Recorder

	mu   sync.Mutex
	open int
	// The guests that may be shown out, longest-waiting first.
	strangers, resting list.List
}

// A guest is a connection that the door counts.
type guest struct {
	net.Conn
	door  *door
	queue *list.List // nil while it serves a caller
	place *list.Element
	gone  bool
}

func newDoor(listener net.Listener, limit int, recorder *telemetry.Recorder) *door {
	return &door{Listener: listener, limit: limit, recorder: recorder}
}

func (d *door) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		newcomer := &guest{Conn: conn, door: d}
		leaving := d.admit(newcomer)
		if leaving != nil {
			leaving.Close()
			d.recorder.Refused(telemetry.Refusal{Reason: outcome.TooManyConnections, Detail: "a connection was closed to stay within MAX_CONNECTIONS"})
		}
		if leaving != newcomer {
			return newcomer, nil
		}
	}
}

// admit counts the newcomer, and returns who must leave for it, if anyone.
func (d *door) admit(newcomer *guest) (leaving *guest) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open++; d.open > d.limit {
		// From the longer queue, or the last few strangers would push each other out unheard.
		queue := &d.strangers
		if d.resting.Len() > queue.Len() {
			queue = &d.resting
		}
		if queue.Len() == 0 {
			return newcomer
		}
		leaving = queue.Front().Value.(*guest)
		leaving.moveTo(nil)
	}
	newcomer.moveTo(&d.strangers)
	return leaving
}

func (g *guest) moveTo(queue *list.List) {
	if g.queue != nil && g.queue == queue {
		queue.MoveToBack(g.place)
		return
	}
	if g.queue != nil {
		g.queue.Remove(g.place)
	}
	if g.queue, g.place = queue, nil; queue != nil {
		g.place = queue.PushBack(g)
	}
}

// serve protects the connection while it works for a valid caller, and rest ends that.
func (g *guest) serve() { g.wait(nil) }
func (g *guest) rest()  { g.wait(&g.door.resting) }

func (g *guest) wait(queue *list.List) {
	g.door.mu.Lock()
	defer g.door.mu.Unlock()
	if !g.gone {
		g.moveTo(queue)
	}
}

func (g *guest) Close() error {
	g.door.mu.Lock()
	if !g.gone {
		g.gone = true
		g.door.open--
		g.moveTo(nil)
	}
	g.door.mu.Unlock()
	return g.Conn.Close()
}

func (g *guest) address() netip.Addr { return g.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap() }

// CloseWrite lets net/http get a refusal to a client that is still sending.
func (g *guest) CloseWrite() error { return g.Conn.(*net.TCPConn).CloseWrite() }

type guestKey struct{}

func guestUnder(conn net.Conn) *guest {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*guest)
}

func withGuest(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, guestKey{}, guestUnder(conn))
}

func guestOf(ctx context.Context) *guest { return ctx.Value(guestKey{}).(*guest) }
