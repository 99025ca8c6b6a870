package botarmy

import (
	"context"
	"sync"
	"time"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

// readings lets calls share their readings of the whole list. One runs at a time, and
// a call joins only one that starts after it arrived, so that it sees its own writes.
type readings struct {
	running   sync.Mutex // held by the reading that is under way
	notBefore time.Time  // when the next may start; guarded by running

	mu   sync.Mutex // guards next, and each reading's visitors
	next *reading   // the one that has yet to start, or nil
}

type reading struct {
	visitors map[*Requester]func(*Task)
	giveUp   *time.Timer // nil until it starts

	done    chan struct{} // closed once the fields below are set
	listing Listing
	failed  *outcome.Failure
}

// abandonedTime is how long a reading that all its calls have left still waits for its
// page. Without it, calls that hang up could pile pages on Bot Army.
const abandonedTime = time.Second

// readAll visits every task of the list. If ctx ends first, it fails with errNoReply.
func (r *Requester) readAll(ctx context.Context, visit func(*Task)) (Listing, *outcome.Failure) {
	if ctx.Err() != nil {
		return Listing{}, linkFailure(natsclient.ErrTooLate)
	}
	began := time.Now()
	defer func() { r.Waited += time.Since(began) }()
	shared := r.join(visit)
	select {
	case <-shared.done:
		return shared.listing, shared.failed
	case <-ctx.Done():
		r.leave(shared)
		return Listing{}, errNoReply
	}
}

func (r *Requester) join(visit func(*Task)) *reading {
	all := &r.Client.readings
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.next == nil {
		all.next = &reading{visitors: map[*Requester]func(*Task){}, done: make(chan struct{})}
		// The pages belong to no one caller, and a complete may be waiting for them.
		reader := *r
		reader.Caller = "(list)"
		reader.MaxCalls = mostOutstanding
		reader.Writing = true
		go reader.run(all.next)
	}
	all.next.visitors[r] = visit
	return all.next
}

// leave returns once the call's visitor can no longer be running.
func (r *Requester) leave(shared *reading) {
	all := &r.Client.readings
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(shared.visitors, r)
	if len(shared.visitors) == 0 && shared.giveUp != nil {
		shared.giveUp.Reset(abandonedTime)
	}
}

func (r *Requester) run(shared *reading) {
	all := &r.Client.readings
	all.running.Lock()
	defer all.running.Unlock()
	defer close(shared.done)
	defer func() {
		if cause := recover(); cause != nil {
			r.Client.monitor.Panicked("call "+r.CorrelationID, cause)
			shared.failed = outcome.Fail(outcome.InternalError, "the bridge has a fault")
		}
	}()
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	time.Sleep(time.Until(all.notBefore))

	// A lost page must not hold up the readings that follow, however patient this one's calls are.
	all.mu.Lock()
	all.next = nil
	shared.giveUp = time.AfterFunc(lostTime, func() { stop(context.DeadlineExceeded) })
	wanted := len(shared.visitors) > 0
	all.mu.Unlock()
	defer shared.giveUp.Stop()
	if !wanted {
		return
	}

	sweeping := false
	w := &walk{visit: func(t *Task) bool {
		sweeping = sweeping || t.awaitsMove()
		all.mu.Lock()
		defer all.mu.Unlock()
		shared.giveUp.Reset(lostTime)
		for _, visit := range shared.visitors {
			visit(t)
		}
		return len(shared.visitors) > 0
	}}
	shared.failed = r.walk(ctx, w)
	if w.Gap == orderChanged {
		w = &walk{visit: w.visit, earlier: w.sizes, visited: w.visited}
		shared.failed = r.walk(ctx, w)
	}
	shared.listing = w.Listing
	if sweeping {
		all.notBefore = time.Now().Add(sweepPause)
	}
}
