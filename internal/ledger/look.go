package ledger

import (
	"context"
	"sync"
	"time"
)

const (
	// quickLooks is how many looks a call waits for. They take about a second.
	quickLooks  = 4
	lookTimeout = 10 * time.Second
	// listenGrace lets a process that was frozen past the window read its socket.
	listenGrace = time.Second
)

// pauseBefore spaces a write's looks: none before the first, 50 ms before the second,
// and four times as long before each one after that.
func pauseBefore(look int) time.Duration {
	if look == 0 {
		return 0
	}
	return 50 * time.Millisecond << (2 * min(look-1, 12))
}

// lookFor returns the id of the task that proves a write, or "".
func (l *Ledger) lookFor(ctx context.Context, e entry) (taskID string, answered bool) {
	if l.look == nil || e.CorrelationID == "" && e.Completes == "" {
		return "", true // there is nothing more to learn
	}
	defer func() {
		if cause := recover(); cause != nil {
			l.recorder.Panicked("write", cause, "correlation_id", e.CorrelationID)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	return l.look(ctx, e.CorrelationID, e.Completes)
}

// A listener is the time in which a write's reply is listened for. Once the reply is
// in doubt it also looks for the task, and finding it ends the listening.
type listener struct {
	ledger *Ledger
	entry  entry
	ctx    context.Context
	stop   context.CancelFunc
	timer  *time.Timer

	mu     sync.Mutex
	again  chan struct{} // asks for one more look; nil until the first doubt
	taskID string
}

func (l *Ledger) listen(e entry) *listener {
	n := &listener{ledger: l, entry: e}
	n.ctx, n.stop = context.WithCancel(l.life)
	n.timer = time.AfterFunc(time.Until(e.Until), n.stopSoon)
	return n
}

func (n *listener) stopSoon() {
	if n != nil {
		time.AfterFunc(listenGrace, n.stop)
	}
}

func (n *listener) close() {
	n.timer.Stop()
	n.stop()
}

// doubt has the task looked for, now and then at growing intervals. It does not block,
// and reports false if the write has not been sent yet.
func (n *listener) doubt() bool {
	if n == nil {
		return false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.again == nil {
		n.again = make(chan struct{}, 1)
		go n.keepLooking()
		return true
	}
	select {
	case n.again <- struct{}{}:
	default:
	}
	return true
}

func (n *listener) keepLooking() {
	for look := 1; n.look(); {
		select {
		case <-n.ctx.Done():
		case <-n.again:
		case <-time.After(pauseBefore(look)):
			look++
		}
	}
}

// lookQuickly gives Bot Army about a second to show the task.
func (n *listener) lookQuickly() {
	for look := 0; n.ledger.look != nil && look < quickLooks; look++ {
		if !pause(n.ctx, pauseBefore(look)) || !n.look() {
			return
		}
	}
}

// look reports whether there is reason to look again.
func (n *listener) look() bool {
	if n.ctx.Err() != nil {
		return false
	}
	taskID, _ := n.ledger.lookFor(n.ctx, n.entry)
	if taskID != "" {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.taskID = taskID
		n.stop()
	}
	return taskID == ""
}

func (n *listener) proof() (taskID string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.taskID
}
