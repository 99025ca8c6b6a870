package edge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lastWords is how long a call that shutdown has cut short may take to say so.
	lastWords = 250 * time.Millisecond
	// idleWorkers bounds the goroutines that wait for the next call.
	idleWorkers = 64
)

// work is the exchanges that have been accepted and not yet answered.
type work struct {
	ctx  context.Context
	stop context.CancelCauseFunc

	mu       sync.RWMutex
	draining bool
	running  sync.WaitGroup

	next chan func()
	idle atomic.Int32
}

func newWork() *work {
	w := &work{next: make(chan func())}
	w.ctx, w.stop = context.WithCancelCause(context.Background())
	return w
}

// begin reports false during shutdown. Otherwise end must follow.
func (w *work) begin() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if !w.draining {
		w.running.Add(1)
	}
	return !w.draining
}

func (w *work) end() { w.running.Done() }

func (w *work) isDraining() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.draining
}

// spawn runs fn in the background, as part of work that has begun. It prefers a
// goroutine that has run a call before: growing a new stack costs more than decoding one.
func (w *work) spawn(fn func()) {
	w.running.Add(1)
	select {
	case w.next <- fn:
	default:
		go w.keepWorking(fn)
	}
}

func (w *work) keepWorking(fn func()) {
	for fn != nil {
		fn()
		w.end()
		fn = nil
		if w.idle.Add(1) <= idleWorkers {
			select {
			case fn = <-w.next:
			case <-w.ctx.Done():
			}
		}
		w.idle.Add(-1)
	}
}

func (w *work) drain(ctx context.Context) {
	w.mu.Lock()
	w.draining = true
	w.mu.Unlock()
	done := make(chan struct{})
	go func() {
		w.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	w.stop(context.DeadlineExceeded) // not Canceled, which would leave the calls unanswered
	select {
	case <-done:
	case <-time.After(lastWords):
	}
}
