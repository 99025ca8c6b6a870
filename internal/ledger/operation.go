package ledger

import (
	"context"
	"sync"
	"time"
)

// operation is one write on its way through this process. The first call runs it,
// and calls that repeat it meanwhile share its outcome.
type operation struct {
	writeRef

	mu       sync.Mutex
	entry    entry // zero until it is claimed
	resend   bool  // the same write was sent before, and is still unknown
	sent     bool
	settled  bool
	left     bool // the first call has returned without an outcome
	follower bool // another write completed its task, so nothing was sent
	listener *listener

	done chan struct{} // closed once the outcome is stored, or the write will not be sent
	err  error         // why it was not sent; read it after done
}

// join returns the operation of the same write, or begins one.
func (l *Ledger) join(ref writeRef) (op *operation, first bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if op := l.operations[ref.key]; op != nil {
		return op, false, nil
	}
	if l.open.Err() != nil {
		return nil, false, ErrClosed
	}
	op = &operation{writeRef: ref, done: make(chan struct{})}
	l.operations[ref.key] = op
	l.working.Add(1)
	return op, true, nil
}

// forget makes later calls ask the store instead of the operation.
func (l *Ledger) forget(op *operation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.operations[op.key] == op {
		delete(l.operations, op.key)
	}
}

// run is the first call's part: it claims the write, has it sent, and waits.
func (l *Ledger) run(ctx context.Context, op *operation, w Write, admit func() error, send Send) (Result, error) {
	defer l.working.Done()
	var c *claim
	defer func() {
		if c == nil { // also when admit or a look has panicked
			l.forget(op)
			close(op.done)
		}
	}()
	c, earlier, err := l.claim(ctx, op.writeRef, w, admit)
	if c == nil {
		return earlier, err
	}
	resend := c.previous.live() && c.previous.State == Unknown && c.previous.Completes == w.Completes
	op.mu.Lock()
	op.entry, op.resend = c.entry, resend
	op.mu.Unlock()

	l.working.Go(func() { l.execute(ctx, op, c, send) })
	finished := op.await(ctx, l.window)
	result, err := l.leave(op, w, finished, ctx.Err())
	if resend && (err != nil || result.State == NotDone) {
		// This call did nothing, but the first may have.
		first := c.previous.result(true)
		first.Detail = result.Detail
		return first, nil
	}
	return result, err
}

// await reports whether the operation finished before ctx ended. If there is no reply
// after this long, or after half the call's time, it has the task looked for, and once
// more shortly before the call ends.
func (op *operation) await(ctx context.Context, patience time.Duration) bool {
	deadline, limited := ctx.Deadline()
	if limited {
		patience = min(patience, time.Until(deadline)/2)
	}
	overdue := time.NewTimer(patience)
	defer overdue.Stop()
	for lastChance := limited; ; {
		select {
		case <-op.done:
			return true
		case <-overdue.C:
			if !op.listening().doubt() {
				overdue.Reset(replyTime) // it has not been sent yet
			} else if lastChance {
				overdue.Reset(time.Until(deadline) * 3 / 4)
				lastChance = false
			}
		case <-ctx.Done():
			if !limited || time.Since(deadline) < replyTime {
				return false
			}
			// The process has been frozen, and the reply may be waiting in the socket.
			select {
			case <-op.done:
				return true
			case <-time.After(replyTime):
				return false
			}
		}
	}
}

// begin and leave decide between them whether the write is sent, so that a
// caller who was told "not sent" is never proved wrong.
func (op *operation) begin(listener *listener) bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.sent = !op.left; op.sent {
		op.listener = listener
	}
	return op.sent
}

// leave returns what the first call can say now. Its context has ended if there is a cause.
func (l *Ledger) leave(op *operation, w Write, finished bool, cause error) (Result, error) {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.left = !op.settled
	switch {
	case !op.sent && finished && op.err != nil:
		return Result{}, op.err
	case !op.sent:
		return Result{}, cause
	case op.left:
		l.recorder.WriteUnknown(op.named(op.entry), op.entry.Sent)
	case op.entry.State == Done:
		l.awaitDelivery(op.writeRef, w, op.entry, op.entry.Remembered.IsZero())
	}
	return op.entry.result(op.follower), nil
}

func (op *operation) listening() *listener {
	op.mu.Lock()
	defer op.mu.Unlock()
	return op.listener
}

// state returns the entry as it stands, and whether a repeat can be answered from it.
func (op *operation) state() (e entry, shareable bool) {
	op.mu.Lock()
	defer op.mu.Unlock()
	return op.entry, op.sent && (op.entry.State != NotDone || !op.resend)
}

// share is a later call's part. It reports false if that call must start over, because
// the operation sent nothing or is no longer the same write.
func (l *Ledger) share(ctx context.Context, op *operation, w Write) (Result, bool) {
	arrived := time.Now()
	patience := replyTime
	if e, _ := op.state(); !e.Sent.IsZero() {
		if superseded, _ := l.superseded(ctx, w, e); superseded || !e.live() {
			return Result{}, false
		}
		if !e.inWindow() {
			op.listening().stopSoon() // its own timer stood still while the machine slept
		}
		patience -= time.Since(e.Sent)
	}
	finished := op.await(ctx, patience)
	e, shareable := op.state()
	switch {
	case !finished && e.State != Done:
		e.Outcome = Outcome{}
		return e.result(true), true
	case !shareable, e.State == Unknown && !before(arrived, e.Until):
		return Result{}, false
	}
	return l.repeat(ctx, op.writeRef, w, e)
}
