package ledger

import (
	"context"
	"fmt"
	"time"

	"aipibridge/internal/outcome"
	"aipibridge/internal/receipts"
	"aipibridge/internal/telemetry"
)

// execute takes a claimed write to its end, whether or not anyone still waits for it.
// The first call's context only tells it whether that call will hear the outcome.
func (l *Ledger) execute(call context.Context, op *operation, c *claim, send Send) {
	e := c.entry
	e.Outcome, e.Pending = Outcome{State: NotDone, Reason: outcome.Unavailable}, false
	var task *claim
	if err := l.record(context.Background(), op.writeRef, receipts.Sending, c.entry); err != nil {
		op.err = fmt.Errorf("%w: %w", ErrJournal, err)
	} else {
		listener := l.listen(c.entry)
		switch {
		case l.life.Err() != nil:
			op.err = ErrClosed
		case !c.inWindow():
			op.err = fmt.Errorf("%w: storing it took the whole window", ErrJournal)
		case op.begin(listener):
			task, e.Outcome = l.sendOnce(op, listener, send)
			e = l.conclude(call, op, e, listener)
		}
		listener.close()
		// The journal keeps an outcome that it cannot store yet, and record logs it.
		_ = l.record(context.Background(), op.writeRef, events[e.State], e)
		if e.State == Unknown {
			l.watch(op.writeRef, e, quickLooks)
		}
	}

	store := func() error { return l.storeOutcome(op.writeRef, c, task, e) }
	err := store()
	// While the store lacks the outcome, the operation answers this process's repeats.
	if err == nil || e.State == NotDone {
		l.forget(op)
	}
	close(op.done)
	if err != nil {
		l.keepTrying(c, store, err)
		l.forget(op)
	}
}

// sendOnce returns what the reply says, and for a complete the claim on its task.
func (l *Ledger) sendOnce(op *operation, listener *listener, send Send) (task *claim, ended Outcome) {
	e := listener.entry
	defer func() {
		// No caller's recovery covers this goroutine.
		if cause := recover(); cause != nil {
			l.recorder.Panicked("write", cause, "tool", op.tool, "correlation_id", e.CorrelationID)
		}
	}()
	if e.Completes != "" {
		if task, ended = l.claimTask(listener.ctx, e); task == nil {
			op.mu.Lock()
			defer op.mu.Unlock()
			op.follower = ended.State != NotDone
			return nil, ended
		}
	}
	return task, send(listener.ctx, func() { listener.doubt() })
}

// conclude looks for the task if the reply has decided nothing, and fixes the
// operation's outcome.
func (l *Ledger) conclude(call context.Context, op *operation, e entry, listener *listener) entry {
	if e.State == Unknown {
		op.mu.Lock()
		op.entry.Outcome = e.Outcome // for a call that cannot wait for the looks
		op.mu.Unlock()
		listener.lookQuickly()
	}
	evidence := telemetry.ByReply
	if taskID := listener.proof(); taskID != "" && e.State != Done {
		e, evidence = e.done(taskID), telemetry.ByLook
	}

	op.mu.Lock()
	defer op.mu.Unlock()
	op.settled = true
	if e.State == Done && !op.left && call.Err() == nil {
		e = l.told(e, time.Now())
	}
	if op.entry = e; op.left && e.State != Unknown {
		l.recorder.WriteSettled(op.named(e), e.settledAs(), evidence)
	}
	return e
}

// storeOutcome tells the store how a write ended. The mark goes first, so that no
// call can see the write without it.
func (l *Ledger) storeOutcome(ref writeRef, c, task *claim, e entry) (err error) {
	// Not l.life: an outcome that Close cuts short is still worth storing.
	ctx := context.Background()
	switch {
	case task != nil && e.State == NotDone:
		err = l.replace(ctx, task, task.previous)
	case task != nil:
		err = l.replace(ctx, task, l.markOf(e))
	case e.State == Done:
		err = l.markDone(ctx, ref, e)
	}
	if e.State == NotDone {
		e = c.previous
	}
	if err != nil {
		return err
	}
	return l.replace(ctx, c, e)
}
