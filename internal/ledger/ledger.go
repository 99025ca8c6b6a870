// Package ledger makes a write happen once. It keeps the recent writes in one table,
// which it reloads from the receipts after a restart. Replicas also claim each write
// in a bucket that they share.
//
//	State             Event                                      Next
//	none              a call is admitted                         Sending
//	Sending           a standby refuses it                       Doubted
//	Sending, Doubted  Bot Army certainly did nothing             NotDone, and forgotten
//	Sending, Doubted  the reply is unusable, or the window ends  Unknown
//	any of the three  a reply or a lookup proves it              Done
//	Done              the answer reaches a caller                Done, and the window starts again
//
// A write is forgotten when that last window ends, or else after an hour.
package ledger

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/outcome"
)

// A Write is a create or a complete. Two are the same when Caller, Tool and Arguments are.
type Write struct {
	outcome.Write
	Arguments []byte // normalised
	Target    Target // zero for a create, and for a complete that fits no open task

	// Admit may refuse a write that is not a repeat. It can be called more than once.
	Admit func() *outcome.Failure
	// Send runs at most once, and may outlive the call. It calls doubt after a reply
	// that decides nothing, and listens on.
	Send func(ctx context.Context, doubt func()) (taskID string, failed *outcome.Failure)
	// OnDelivery asks that fn be called once the result has been written to the caller.
	OnDelivery func(fn func())
}

// A Target is the task that a complete means. A time that is not known is zero.
type Target struct {
	ID       string
	Created  time.Time
	SeenOpen time.Time // when the reading began that showed it open
	// Completed is when it was last completed, in whole seconds. A sweep that reopens it leaves that time.
	Completed time.Time
}

// A Result is what one call can say of a write.
type Result struct {
	State         State // Done, NotDone or Unknown
	TaskID        string
	Failure       *outcome.Failure // why it is NotDone, or perhaps why it is Unknown
	Repeat        bool             // another call sent the write
	CorrelationID string           // of the call that sent it
	HeldUntil     time.Time        // when the window ends
}

// Tasks asks Bot Army what became of a write.
type Tasks interface {
	// Look returns the task that proves a write, or "". It reports whether Bot Army really searched.
	Look(ctx context.Context, correlationID, completes string) (taskID string, answered bool)
	// Gone reports whether Bot Army shows that a task is no longer open.
	Gone(ctx context.Context, taskID string) bool
}

// A Monitor is told what becomes of the writes whose calls ended without an outcome.
type Monitor interface {
	WriteUnknown(w outcome.Write, sent time.Time)
	WriteSettled(w outcome.Write, as outcome.Outcome, by outcome.Evidence)
	WriteAbandoned(w outcome.Write)
	Panicked(where string, cause any)
	Log() *slog.Logger
}

// Options configure a Ledger.
type Options struct {
	Window  time.Duration
	Tasks   Tasks // nil looks nothing up
	Monitor Monitor
	Journal *receipts.Journal // nil keeps no receipts
	Bucket  *Bucket           // nil for a bridge that runs alone
}

// A Ledger remembers recent writes. It is safe for concurrent use.
type Ledger struct {
	options Options

	open, listening    context.Context // end when Close begins, and when it stops waiting for replies
	refuse, stopListen context.CancelFunc
	working            sync.WaitGroup
	backgroundLook     chan struct{} // holds a value while one is under way

	mu    sync.Mutex
	table map[string]*entry
	swept time.Time
}

// Open returns a ledger that knows the recent writes, and looks for the unknown ones.
func Open(o Options) (*Ledger, error) {
	l := &Ledger{options: o, table: map[string]*entry{}, backgroundLook: make(chan struct{}, 1)}
	l.listening, l.stopListen = context.WithCancel(context.Background())
	l.open, l.refuse = context.WithCancel(l.listening)
	if err := l.replay(); err != nil {
		return nil, err
	}
	if o.Bucket != nil {
		o.Bucket.checkPeers(l.open)
	}
	return l, nil
}

// Do sends the write unless it repeats an earlier one. ctx must have a deadline.
func (l *Ledger) Do(ctx context.Context, w Write) Result {
	for {
		result := l.try(ctx, w)
		if result.Failure != errTaken {
			return result
		}
		if !sleep(ctx, firstPoll) {
			return Result{State: Unknown, Repeat: true}
		}
	}
}

// try fails with errTaken if another call changed the write's keys after it had read them.
func (l *Ledger) try(ctx context.Context, w Write) Result {
	own, failed := l.find(ctx, l.writeKey(w))
	if failed != nil {
		return notDone(failed)
	}
	if own.record.live() {
		repeats, failed := l.repeats(ctx, w, own)
		if failed != nil {
			return notDone(failed)
		}
		if repeats {
			l.recordTold(ctx, own.entry)
			return l.answer(w, own.entry, own)
		}
	}
	result := l.sendOrShare(ctx, w, own)

	// This call did nothing, but the one that it would have sent anew may have.
	resent := own.record.live() && own.record.Completes == w.Target.ID
	if resent && result.State == NotDone && result.Failure != errTaken && l.read(own.entry).State == Unknown {
		earlier := l.answer(w, own.entry, own)
		earlier.Failure = result.Failure
		return earlier
	}
	return result
}

// sendOrShare sends a new write, unless it is a complete and can share the outcome of
// another complete of its task.
func (l *Ledger) sendOrShare(ctx context.Context, w Write, own slot) Result {
	slots := []slot{own}
	if w.Target.ID != "" {
		task, failed := l.find(ctx, l.completedKey(w.Target.ID))
		if failed != nil {
			return notDone(failed)
		}
		// A task that was completed earlier, and that this call has not seen, may be open again.
		unverified := task.record.State == Done && w.Target.SeenOpen.IsZero()
		if task.record.inWindow() && !unverified && l.stands(ctx, w, task) {
			l.file(task.entry, own) // so that a retry of these words completes no other task
			return l.answer(w, task.entry, own)
		}
		slots = append(slots, task)
	}
	e, failed := l.start(ctx, w, slots)
	if failed != nil {
		return notDone(failed)
	}
	l.await(ctx, e)
	return l.answer(w, e, own)
}

func notDone(failed *outcome.Failure) Result { return Result{State: NotDone, Failure: failed} }

// answer returns what a call can say of an entry now. own is the slot of the call's arguments.
func (l *Ledger) answer(w Write, e *entry, own slot) Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	result := Result{
		State: e.State, TaskID: e.TaskID, Failure: e.failure,
		Repeat: e.CorrelationID != w.CorrelationID, CorrelationID: e.CorrelationID, HeldUntil: e.Until,
	}
	if e.State == Done {
		w.OnDelivery(func() { l.delivered(e, own) })
	}
	if !e.State.settled() {
		result.State = Unknown
		if !result.Repeat {
			e.late = true
			l.options.Monitor.WriteUnknown(e.name, e.Sent)
		}
	}
	return result
}

// closeGrace is how long a stuck disk or bucket may hold up shutdown.
const closeGrace = time.Second

// Close refuses new writes, and listens for replies for at most wait. The next start
// takes up what is still unknown. Close the journal and the NATS connection afterwards.
func (l *Ledger) Close(wait time.Duration) error {
	l.mu.Lock()
	l.refuse()
	l.mu.Unlock()
	time.AfterFunc(wait, l.stopListen)

	idle, markIdle := context.WithCancel(context.Background())
	go func() {
		l.working.Wait()
		markIdle()
	}()
	if sleep(idle, wait+closeGrace) {
		return errors.New("the outcome of some writes could not be stored in time; they stay unknown")
	}
	return nil
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	sleepUnless(ctx, nil, d)
	return ctx.Err() == nil
}

// sleepUnless also ends when the channel is closed.
func sleepUnless(ctx context.Context, closed <-chan struct{}, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-closed:
	case <-time.After(d):
	}
}
