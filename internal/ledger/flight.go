package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"aipibridge/internal/outcome"
	"aipibridge/internal/receipts"
)

// flight is one write on its way through this process. The first call leads it;
// calls that repeat it meanwhile wait until it has landed.
type flight struct {
	key   key
	write Write

	mu         sync.Mutex
	until      time.Time
	sent       bool
	leaderLeft bool
	settled    bool

	landed  chan struct{} // closed once the fields below are set
	result  Result
	err     error
	givenUp bool // the leader ran out of time, which says nothing about the others
}

func (f *flight) heldUntil() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.until
}

func (f *flight) holdUntil(until time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.until = until
}

// depart and leave decide between them whether the write is sent, so that a
// leader that was told "not sent" is never proved wrong.
func (f *flight) depart() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sent = !f.leaderLeft
	return f.sent
}

func (f *flight) leave(cause error) (Result, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.leaderLeft = true
	switch {
	case f.settled:
		return f.result, nil
	case f.sent:
		return Result{HeldUntil: f.until}, nil
	}
	return Result{}, cause
}

// settle notes the outcome of a write that was sent, and reports whether it came
// too late for the leader.
func (f *flight) settle(ended Outcome) (late bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settled, f.result = true, Result{Outcome: ended}
	if ended.State != NotDone {
		f.result.HeldUntil = f.until
	}
	return f.leaderLeft
}

func (l *Ledger) lead(ctx context.Context, f *flight, admit func() error, send Send) (Result, error) {
	defer l.working.Done()
	c, earlier, err := l.claim(ctx, f, admit)
	if c == nil {
		f.result, f.err, f.givenUp = earlier, err, ctx.Err() != nil
		l.disband(f)
		close(f.landed)
		return earlier, err
	}
	l.working.Go(func() { l.fly(f, c, send) })
	select {
	case <-ctx.Done():
		return f.leave(ctx.Err())
	case <-f.landed:
		return f.result, f.err
	}
}

// fly takes a claimed write to its end, whether or not anyone still waits for it.
func (l *Ledger) fly(f *flight, c *claim, send Send) {
	ctx, cancel := context.WithDeadline(l.life, c.Until)
	defer cancel()

	ended := Outcome{State: NotDone, Reason: outcome.Unavailable}
	if err := l.record(f.write, receipts.Sending, Outcome{}); err != nil {
		f.err = fmt.Errorf("%w: %w", ErrJournal, err)
	} else {
		switch {
		case l.life.Err() != nil:
			f.err = ErrClosed
		case ctx.Err() != nil:
			f.err = fmt.Errorf("%w: storing it took the whole window", ErrJournal)
		case !f.depart():
			f.givenUp = true
		default:
			ended = l.sendOnce(ctx, f, send)
		}
		// The journal keeps an outcome that it cannot store yet, and record logs it.
		_ = l.record(f.write, events[ended.State], ended)
	}

	share := func() error { return l.share(c, f.write, ended) }
	err := share()
	// While the store lacks the outcome, the flight answers this process's repeats.
	if err == nil || ended.State == NotDone {
		l.disband(f)
	}
	close(f.landed)
	if err != nil {
		l.keepTrying(c, share, err)
		l.disband(f)
	}
}

func (l *Ledger) sendOnce(ctx context.Context, f *flight, send Send) (ended Outcome) {
	w := f.write
	defer func() {
		// No caller's recovery covers this goroutine.
		if cause := recover(); cause != nil {
			l.recorder.Log().Error("write panicked", "tool", w.Tool, "correlation_id", w.CorrelationID, "error", fmt.Sprint(cause))
		}
		if f.settle(ended) {
			l.recorder.WriteSettledLate(w.Caller, w.Tool, ended.label(), w.CorrelationID)
		}
	}()
	return send(ctx, func() {})
}

// label is the outcome's word in the log and the metrics.
func (o Outcome) label() string {
	switch o.State {
	case Done:
		return "ok"
	case NotDone:
		return o.Reason.String()
	}
	return "outcome_unknown"
}

var events = map[State]receipts.Event{Unknown: receipts.Unknown, Done: receipts.Done, NotDone: receipts.NotDone}

func (l *Ledger) record(w Write, event receipts.Event, ended Outcome) error {
	if l.journal == nil {
		return nil
	}
	err := l.journal.Append(receipts.Receipt{
		Event:         event,
		Caller:        w.Caller,
		Tool:          w.Tool,
		Digest:        l.journal.Digest(w.identity()),
		CorrelationID: w.CorrelationID,
		Completes:     w.Completes,
		TaskID:        ended.TaskID,
		Reason:        ended.storedReason(),
	})
	if err != nil {
		l.recorder.Log().Error("receipt not stored", "event", event, "correlation_id", w.CorrelationID, "error", err.Error())
	}
	return err
}

// share tells the store how a write ended.
func (l *Ledger) share(c *claim, w Write, ended Outcome) error {
	// Not l.life: an outcome that Close cuts short is still worth storing.
	ctx := context.Background()
	if ended.State == NotDone {
		return l.replace(ctx, c, entry{})
	}
	err := l.replace(ctx, c, entry{Outcome: ended, Until: c.Until, Attempt: c.Attempt})
	if err != nil || ended.State != Done || w.Completes == "" {
		return err
	}
	k := l.store.key(markIdentity(w.Completes))
	if _, err = l.store.swap(ctx, k, mark(time.Now().Add(l.window)), 0); errors.Is(err, errConflict) {
		return nil // another caller completed it too
	}
	return err
}

const retryInterval = 250 * time.Millisecond

// keepTrying repeats a step that the store failed, for as long as the claim matters.
func (l *Ledger) keepTrying(c *claim, step func() error, err error) {
	l.recorder.Log().Warn("ledger entry not stored yet", "error", err.Error())
	for err != nil && c.live() && pause(l.life, retryInterval) {
		err = step()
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

// storedReason is the reason's word in receipts and in the bucket.
func (o Outcome) storedReason() string {
	if o.Reason == outcome.InternalError {
		return ""
	}
	return o.Reason.String()
}
