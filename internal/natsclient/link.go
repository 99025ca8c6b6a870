package natsclient

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// A frozen link is given up after these two together.
	pingInterval = 2 * time.Second
	pingTimeout  = 5 * time.Second

	// readGrace is how long a lost link is still read. After the process has been
	// frozen, its timers can fire before it reads the reply that waits in the socket.
	readGrace = 250 * time.Millisecond

	// maxQueuedReplies is far above the number of requests that the bridge has in flight.
	maxQueuedReplies = 8192
)

// A link is one connection.
type link struct {
	conn     *nats.Conn
	socket   *socket
	services []*nats.Subscription
	// replies is a channel because nats.go discards a callback's queue when the connection closes.
	replies chan *nats.Msg

	lost     context.Context
	cut      context.CancelCauseFunc
	lameDuck chan struct{} // closed when the server announces its shutdown
	closed   chan struct{} // closed when nats.go has read all that it will

	// Guarded by pendingTable.mu.
	denied    map[string]*denials // by subject
	abandoned map[string]int      // requests that were given up unanswered, by subject
}

func newLink(ctx context.Context) *link {
	l := &link{
		lameDuck: make(chan struct{}), closed: make(chan struct{}),
		denied: map[string]*denials{}, abandoned: map[string]int{},
	}
	l.lost, l.cut = context.WithCancelCause(ctx)
	return l
}

var errStale = errors.New("the broker has stopped answering pings")

// ping stands in for nats.go's own, which would close the socket unread.
func (l *link) ping() {
	for {
		select {
		case <-l.lost.Done():
			return
		case <-time.After(pingInterval):
		}
		if errors.Is(l.conn.FlushTimeout(pingTimeout), nats.ErrTimeout) {
			l.cut(errStale)
		}
	}
}

// stopServing leaves the client's services to the link's successor.
func (l *link) stopServing() {
	for _, service := range l.services {
		_ = service.Drain() // it fails only on a closed connection
	}
}

// close returns once nothing more can arrive. It allows no grace when ctx has ended.
func (l *link) close(ctx context.Context) {
	select {
	case <-l.closed:
	case <-ctx.Done():
	case <-time.After(readGrace):
	}
	l.socket.Close() // first, or nats.go's last flush could wait on a frozen broker
	l.conn.Close()
}
