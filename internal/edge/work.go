package edge

import (
	"context"
	"sync"
	"time"
)

const (
	// lastWords is how long a call that shutdown has cut short may take to say so.
	lastWords = 250 * time.Millisecond
	// longestIdle is how long a goroutine may wait for the next call.
	longestIdle = time.Second
)

// work is the exchanges that have been accepted and not yet answered.
type work struct {
	ctx  context.Context
	stop context.CancelCauseFunc

	mu       sync.RWMutex
	draining bool
	running  sync.WaitGroup
	drained  chan struct{}

	next chan func() // to an idle goroutine; nil dismisses it
}

func newWork() *work {
	w := &work{next: make(chan func()), drained: make(chan struct{})}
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
	if !w.handOver(fn) {
		go w.keepWorking(fn)
	}
}

func (w *work) handOver(fn func()) bool {
	select {
	case w.next <- fn:
		return true
	default:
		return false
	}
}

func (w *work) keepWorking(fn func()) {
	for ; fn != nil; fn = <-w.next {
		fn()
		w.end()
	}
}

// dismissIdle runs until the work has drained, after which nothing can spawn.
func (w *work) dismissIdle() {
	defer close(w.next)
	for ticks := time.Tick(longestIdle); ; {
		select {
		case <-w.drained:
			return
		case <-ticks:
			for w.handOver(nil) {
			}
		}
	}
}

func (w *work) drain(ctx context.Context) {
	w.mu.Lock()
	w.draining = true
	w.mu.Unlock()
	go func() {
		w.running.Wait()
		close(w.drained)
	}()
	select {
	case <-w.drained:
	case <-ctx.Done():
	}
	w.stop(context.DeadlineExceeded) // not Canceled, which would leave the calls unanswered
	select {
	case <-w.drained:
	case <-time.After(lastWords):
	}
}
