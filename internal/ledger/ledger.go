// Package ledger makes a write happen once. Before a write is sent it is claimed
// in a store and recorded in the journal; whoever repeats it within the window
// gets the first one's outcome. A write whose reply is lost is settled by looking
// for its task, and is remembered until a caller has heard that it happened.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"aipibridge/internal/outcome"
	"aipibridge/internal/receipts"
	"aipibridge/internal/telemetry"
)

// Like every error from Do, these mean that the call sent nothing and never will.
var (
	ErrFull    = errors.New("the ledger of recent writes is full")
	ErrJournal = errors.New("the write's receipt could not be stored")
	ErrStore   = errors.New("the replicas' ledger cannot be reached")
	ErrSplit   = errors.New("the replicas do not share one ledger, so a write could happen twice: tell the operator")
	ErrClosed  = errors.New("the bridge is shutting down")
)

// Write is a create or a complete. Two are the same when Caller, Tool and Arguments are.
type Write struct {
	Caller, Tool  string
	Arguments     []byte // normalised
	Completes     string // the one task that a complete's arguments fit now, if any
	CorrelationID string
	// OnDelivery asks that fn be called once the call's result has been written to the
	// caller. Without it, a success counts as heard when Do returns it.
	OnDelivery func(fn func())
}

func (w Write) identity() []byte {
	return fmt.Appendf(nil, "write %q %q %s", w.Caller, w.Tool, w.Arguments)
}

// State is what is known of a write that was sent.
type State int

// Unknown is the zero value, so that nothing is claimed by accident.
const (
	Unknown State = iota
	Done
	NotDone
)

// Outcome is how a write ended.
type Outcome struct {
	State          State
	Reason         outcome.Outcome // why a write is NotDone
	Detail, TaskID string
}

// Result is an outcome as one call sees it. A complete's TaskID is set also when it is Unknown.
type Result struct {
	Outcome
	Repeat        bool      // an earlier call sent the write
	HeldUntil     time.Time // when the window ends
	CorrelationID string    // of the call that sent it
}

// Send sends a write and waits for its reply. It calls doubt, which does not block,
// after a reply that decides nothing and that a better one may yet follow.
type Send func(ctx context.Context, doubt func()) Outcome

// Look asks Bot Army for proof of a write: the task that carries the correlation id,
// or the task that it completes, finished. It returns that task's id, or "", which
// proves nothing. It reports answered only if Bot Army really searched.
type Look func(ctx context.Context, correlationID, completes string) (taskID string, answered bool)

// Options configure a Ledger.
type Options struct {
	Window   time.Duration
	Journal  *receipts.Journal // nil keeps no receipts
	Store    Store             // nil keeps the ledger in memory, reloaded from Journal
	Look     Look              // nil never looks
	Recorder *telemetry.Recorder
}

// rememberFor is how long a write is kept while no caller has heard that it happened.
const rememberFor = time.Hour

// horizon is the longest that a write can matter: a caller may hear of it at the
// last moment, and its window begins then.
func horizon(window time.Duration) time.Duration { return max(rememberFor, window) + window }

// Ledger remembers recent writes.
type Ledger struct {
	window   time.Duration
	started  time.Time
	journal  *receipts.Journal
	store    Store
	look     Look
	recorder *telemetry.Recorder

	open     context.Context // ends when Close begins
	refuse   context.CancelFunc
	life     context.Context // ends when Close stops waiting for replies
	end      context.CancelFunc
	calls    atomic.Int64 // those in Do
	working  sync.WaitGroup
	lookTurn chan struct{} // held by the one background look

	mu          sync.Mutex
	operations  map[key]*operation
	watched     map[string]context.CancelFunc // unknown writes, by correlation id
	undelivered map[string]*time.Timer        // successes on their way to a caller, likewise
}

// Open returns a ledger that knows the recent writes, also those of a process that
// crashed, and looks for those that it left unknown.
func Open(o Options) (*Ledger, error) {
	l := &Ledger{
		window: o.Window, started: time.Now(), journal: o.Journal, store: o.Store, look: o.Look, recorder: o.Recorder,
		lookTurn: make(chan struct{}, 1), operations: map[key]*operation{},
		watched: map[string]context.CancelFunc{}, undelivered: map[string]*time.Timer{},
	}
	if l.recorder == nil {
		l.recorder = telemetry.Discard()
	}
	if l.store == nil {
		l.store = newMemory(o.Journal, capacity)
	}
	l.life, l.end = context.WithCancel(context.Background())
	l.open, l.refuse = context.WithCancel(l.life)
	if err := l.replay(); err != nil {
		l.end()
		return nil, err
	}
	if b, shared := l.store.(*bucket); shared {
		b.checkPeers(l.life, l.recorder)
	}
	return l, nil
}

// Do sends the write unless it repeats an earlier one. An error means that this
// call certainly sent nothing.
//
// admit runs only for a write that is not a repeat, and its error is returned as
// it is. send runs at most once, on a context that outlives ctx and ends soon after
// the window, with Close, or once a look has settled the write. When ctx ends first
// the result is Unknown, and what is learnt later is kept for the repeat.
func (l *Ledger) Do(ctx context.Context, w Write, admit func() error, send Send) (Result, error) {
	l.calls.Add(1)
	defer l.calls.Add(-1)
	ref := l.refOf(w)
	for {
		op, first, err := l.join(ref)
		switch {
		case err != nil:
			return Result{}, err
		case first:
			return l.run(ctx, op, w, admit, send)
		}
		if result, ok := l.share(ctx, op, w); ok {
			return result, nil
		}
		l.forget(op)
	}
}

const (
	// replyTime is long enough for a healthy Bot Army to answer a write.
	replyTime = 250 * time.Millisecond
	// closeGrace is how long a stuck disk or bucket may hold up shutdown.
	closeGrace = time.Second
)

// Close refuses new writes, and listens for replies while a call waits for one or
// until ctx ends. The other writes are recorded as unknown, for the next start to
// look for. Close the journal and the NATS connection afterwards.
func (l *Ledger) Close(ctx context.Context) error {
	l.mu.Lock()
	l.refuse()
	l.mu.Unlock()

	idle, markIdle := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		l.working.Wait()
		markIdle()
		close(stopped)
	}()
	for waiting := true; waiting; {
		waiting = pause(idle, replyTime) && l.calls.Load() > 0
	}
	l.end()
	select {
	case <-stopped:
		return nil
	case <-time.After(closeGrace):
		return errors.New("the outcome of some writes could not be stored in time; they stay unknown")
	}
}

// pause reports false when the context ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
