package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// Another's write is asked after at these intervals, doubling.
const (
	firstPoll   = 5 * time.Millisecond
	longestPoll = 250 * time.Millisecond
)

// claim is the sole right to send a write, or to complete a task, until its window ends.
type claim struct {
	entry
	key      key
	at       revision
	previous entry // what it replaced, which comes back if nothing is done
}

// claim returns the right to send the write, or else the result of the call that had it first.
func (l *Ledger) claim(ctx context.Context, ref writeRef, w Write, admit func() error) (*claim, Result, error) {
	q := inquiry{arrived: time.Now()}
	var unknown *Result // the earlier write, when last seen
	admitted := false
	for wait := firstPoll; ; wait = min(2*wait, longestPoll) {
		held, at, err := l.store.load(ctx, ref.key)
		switch {
		case err != nil && unknown != nil:
			return nil, *unknown, nil // an error would say that the write was not sent
		case err != nil:
			return nil, Result{}, err
		}
		unknown = nil
		if held.live() {
			if held.State == Unknown {
				held = l.inquire(ctx, &q, ref, held)
			}
			earlier, repeats := l.repeat(ctx, ref, w, held)
			switch {
			case !repeats, ctx.Err() == nil && q.allowsResend(w, held): // it is a new write
			case q.worthWaiting(held) && pause(ctx, wait):
				unknown = &earlier
				continue
			default:
				return nil, earlier, nil
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, Result{}, err
		}
		if !admitted {
			if err := admit(); err != nil {
				return nil, Result{}, err
			}
			admitted = true
		}
		c := &claim{l.newEntry(w.CorrelationID, w.Completes, time.Now()), ref.key, at, held}
		if err := l.take(ctx, c); err == nil {
			return c, Result{}, nil
		} else if !errors.Is(err, errConflict) {
			return nil, Result{}, err
		}
		if !pause(ctx, wait) {
			// Another replica took it at the same moment.
			return nil, Result{Repeat: true, HeldUntil: c.Until}, nil
		}
	}
}

// take stores a claim in the place of the entry that it was made against.
func (l *Ledger) take(ctx context.Context, c *claim) error {
	c.Attempt, c.Pending = rand.Text(), true
	stored, err := l.store.swap(ctx, c.key, c.entry, c.at)
	if err == nil {
		c.at = stored
	} else if !errors.Is(err, errConflict) && !errors.Is(err, ErrFull) {
		// The claim may have been stored, or be yet, and would hold back the retry.
		l.working.Go(func() {
			l.keepTrying(c, func() error { return l.replace(l.life, c, c.previous) }, err)
		})
	}
	return err
}

// replace puts an entry in a claim's place, unless another claim has it by now or a
// look has settled it. A claim that is still on its way to the store can no longer
// arrive afterwards.
func (l *Ledger) replace(ctx context.Context, c *claim, e entry) error {
	at, err := l.store.swap(ctx, c.key, e, c.at)
	if errors.Is(err, errConflict) {
		var held entry
		if held, at, err = l.store.load(ctx, c.key); err != nil {
			return err
		}
		switch {
		case at == c.at:
			return errConflict // the change that was in the way has yet to show
		case held.Attempt != c.Attempt, held.State == Done:
			return nil
		}
		at, err = l.store.swap(ctx, c.key, e, at)
	}
	if err == nil {
		c.at = at
	}
	return err
}

const retryInterval = 250 * time.Millisecond

// keepTrying repeats a step that the store failed, until the claim's window ends.
func (l *Ledger) keepTrying(c *claim, step func() error, err error) {
	l.recorder.Log().Warn("ledger entry not stored yet", "error", err.Error())
	for err != nil && c.inWindow() && pause(l.life, retryInterval) {
		err = step()
	}
}
