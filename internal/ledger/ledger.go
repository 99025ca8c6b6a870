// Package ledger makes a write happen once. Before a write is sent it is claimed
// in a store and recorded in the journal; whoever repeats it within the window
// gets the first one's outcome.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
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
	Completes     string // the task that a complete names
	CorrelationID string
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

// Result is an outcome as one call sees it.
type Result struct {
	Outcome
	Repeat    bool      // an earlier call sent the write
	HeldUntil time.Time // when the same write would be sent again

	CorrelationID string // of the call that sent it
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

// Ledger remembers the writes of the last window.
type Ledger struct {
	window   time.Duration
	journal  *receipts.Journal
	store    Store
	recorder *telemetry.Recorder

	life    context.Context // ends with Close
	end     context.CancelFunc
	working sync.WaitGroup

	mu      sync.Mutex
	flights map[key]*flight
	closed  bool
}

// Open returns a ledger that knows the writes of the last window, also those of
// a process that crashed.
func Open(o Options) (*Ledger, error) {
	l := &Ledger{window: o.Window, journal: o.Journal, store: o.Store, recorder: o.Recorder, flights: map[key]*flight{}}
	if l.recorder == nil {
		l.recorder = telemetry.Discard()
	}
	if l.store == nil {
		var err error
		if l.store, err = openMemory(o.Journal, o.Window, capacity); err != nil {
			return nil, err
		}
	}
	l.life, l.end = context.WithCancel(context.Background())
	return l, nil
}

// Do sends the write unless it repeats an earlier one. An error means that this
// call certainly sent nothing.
//
// admit runs only for a write that is not a repeat, and its error is returned as
// it is. send runs at most once, on a context that outlives ctx and ends with the
// window or with Close. When ctx ends first the result is Unknown, and what send
// returns later is kept for the repeat.
func (l *Ledger) Do(ctx context.Context, w Write, admit func() error, send Send) (Result, error) {
	k := l.store.key(w.identity())
	for {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		f, leads, err := l.board(k, w)
		if err != nil {
			return Result{}, err
		}
		if leads {
			return l.lead(ctx, f, admit, send)
		}
		select {
		case <-ctx.Done():
			return Result{Repeat: true, HeldUntil: f.heldUntil()}, nil
		case <-f.landed:
		}
		if !f.givenUp {
			result := f.result
			result.Repeat = f.err == nil
			return result, f.err
		}
	}
}

// board joins the flight of the same write, or starts one.
func (l *Ledger) board(k key, w Write) (f *flight, leads bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f := l.flights[k]; f != nil {
		return f, false, nil
	}
	if l.closed {
		return nil, false, ErrClosed
	}
	f = &flight{key: k, write: w, until: time.Now().Add(l.window), landed: make(chan struct{})}
	l.flights[k] = f
	l.working.Add(1)
	return f, true, nil
}

// disband makes later calls ask the store instead of the flight.
func (l *Ledger) disband(f *flight) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flights[f.key] == f {
		delete(l.flights, f.key)
	}
}

// Close refuses new writes and waits for the replies that are still due. When ctx
// ends it stops listening, and records those writes as unknown. Close the journal
// and the NATS connection afterwards.
func (l *Ledger) Close(ctx context.Context) error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	defer l.end()
	defer context.AfterFunc(ctx, l.end)()

	idle := make(chan struct{})
	go func() {
		l.working.Wait()
		close(idle)
	}()
	select {
	case <-idle:
		return nil
	case <-l.life.Done():
	}
	select {
	case <-idle:
		return nil
	case <-time.After(closeGrace):
		return errors.New("the outcome of some writes could not be stored in time; they stay unknown")
	}
}

// closeGrace is how long a stuck disk or bucket may hold up shutdown.
const closeGrace = time.Second
