// Package ledger makes a write happen once. It keeps the recent writes in one table,
// which it reloads from the receipts after a restart. Replicas also claim each write
// in a bucket that they share.
//
//	State             Event                                      Next
//	none              a call is admitted                         Sending
//	Sending           Bot Army certainly did nothing             NotDone, and forgotten
//	Sending           the reply is unusable, or the window ends  Unknown
//	Sending, Unknown  a reply or a lookup proves it              Done
//	Done              the answer first reaches a caller          Done, and the window starts again
//
// A write is forgotten when that last window ends, or else after an hour.
//
// A call goes through Do: repeat.go decides whether an earlier write answers it,
// send.go sends a new one, and settle.go waits for the outcome.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

// A Write is a create or a complete. Two are the same when Caller, Tool and Arguments are.
type Write struct {
	outcome.Write
	Arguments []byte // normalised
	// Aliases are other arguments that would mean the same task. A call that shares one
	// with an earlier write repeats it, unless the call's own Target is Exact.
	Aliases [][]byte
	Target  Target // zero for a create; if several open tasks fit, it has only the latest Created

	// Admit may refuse a write that is not a repeat. It can be called more than once.
	Admit func() *outcome.Failure
	// Send runs at most once, and may outlive the call. It calls onStandby after a reply
	// that decides nothing, and listens on.
	Send func(ctx context.Context, onStandby func()) (taskID string, failed *outcome.Failure)
	// Delivery is that of the call's result. Do sets its OnWritten.
	Delivery *outcome.Delivery
}

// A Target is the task that a complete means. A time that is not known is zero.
type Target struct {
	ID       string
	Exact    bool // the call gave its very title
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
	Waited        time.Duration    // for the outcome, if this call sent the write
}

// Tasks asks Bot Army what became of a write.
type Tasks interface {
	// Lookup returns the task that proves a write, or "". It reports whether Bot Army really searched.
	Lookup(ctx context.Context, correlationID, completes string) (taskID string, answered bool)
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
	Tasks   Tasks
	Monitor Monitor
	Journal *receipts.Journal // nil keeps no receipts
	Bucket  *Bucket           // nil for a bridge that runs alone
}

// A Ledger remembers recent writes. It is safe for concurrent use.
type Ledger struct {
	options Options

	open       context.Context // ends when Close begins
	refuse     context.CancelFunc
	listening  context.Context // ends when Close stops waiting for replies
	stopListen context.CancelFunc
	working    sync.WaitGroup
	lookupTurn chan struct{} // holds a value while a background lookup is under way

	mu    sync.Mutex
	table map[string]*entry
	swept time.Time
}

// Open returns a ledger that knows the recent writes, and looks up the unknown ones.
func Open(o Options) (*Ledger, error) {
	l := &Ledger{options: o, table: map[string]*entry{}, lookupTurn: make(chan struct{}, 1)}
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
		if !natsclient.Sleep(ctx, firstPoll) {
			return Result{State: Unknown, Repeat: true}
		}
	}
}

// try fails with errTaken if another call changed the write's keys after it had read them.
func (l *Ledger) try(ctx context.Context, w Write) Result {
	slots, earlier, failed := l.findWrite(ctx, w)
	if failed != nil {
		return unsent(failed)
	}
	if earlier.entry == nil {
		return l.sendOrShare(ctx, w, slots)
	}
	repeats, failed := l.repeats(ctx, w, earlier)
	if failed != nil {
		return unsent(failed)
	}
	if repeats {
		l.recordTold(ctx, earlier.entry)
		return l.answer(w, earlier.entry, earlier.key)
	}
	result := l.sendOrShare(ctx, w, slots)

	// If sending a write anew fails, the first attempt may still have happened.
	resendFailed := result.State == NotDone && earlier.record.Completes == w.Target.ID
	if resendFailed && l.read(earlier.entry).State == Unknown {
		result.State = Unknown
		result.Repeat = true
		result.CorrelationID = earlier.record.CorrelationID
	}
	return result
}

// sendOrShare sends a new write, unless it is a complete and can share the outcome of
// another complete of its task.
func (l *Ledger) sendOrShare(ctx context.Context, w Write, slots []slot) Result {
	if w.Target.ID != "" {
		task, failed := l.find(ctx, w, l.key(completedPrefix+w.Target.ID))
		if failed != nil {
			return unsent(failed)
		}
		// A task that was completed earlier, and that this call has not seen, may be open again.
		unverified := task.record.State == Done && w.Target.SeenOpen.IsZero()
		if task.record.inWindow() && !unverified && l.stands(ctx, w, task) {
			l.link(task.entry, slots...) // so that a retry of these words completes no other task
			return l.answer(w, task.entry, keysOf(slots)...)
		}
		slots = append(slots, task)
	}
	e, failed := l.prepare(ctx, w, slots)
	if failed != nil {
		return unsent(failed)
	}
	sent := time.Now()
	go l.send(w, e, slots)
	l.await(ctx, e)
	result := l.answer(w, e, e.keys...)
	result.Waited = cmp.Or(l.read(e).Settled, time.Now()).Sub(sent)
	return result
}

// unsent is the result of a call that has neither sent a write nor found one.
func unsent(failed *outcome.Failure) Result {
	if failed.Outcome == outcome.Unknown {
		return Result{State: Unknown, Failure: failed}
	}
	return Result{State: NotDone, Failure: failed}
}

// answer returns what a call can say of an entry now. keys are those that led the call to it.
func (l *Ledger) answer(w Write, e *entry, keys ...key) Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	result := Result{
		State: e.State, TaskID: e.TaskID, Failure: e.failure,
		Repeat: e.CorrelationID != w.CorrelationID, CorrelationID: e.CorrelationID, HeldUntil: e.Until,
	}
	if e.State == Done {
		w.Delivery.OnWritten = func() { l.delivered(e, keys) }
		e.delivery.Store(w.Delivery)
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
	if natsclient.Sleep(idle, wait+closeGrace) {
		return errors.New("the outcome of some writes could not be stored in time; they stay unknown")
	}
	return nil
}

// sleepUnless ends early with the context, or when the channel is closed.
func sleepUnless(ctx context.Context, closed <-chan struct{}, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-closed:
	case <-time.After(d):
	}
}
