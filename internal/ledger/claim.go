package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// Another replica's write is asked after at these intervals, doubling.
const (
	firstPoll   = 5 * time.Millisecond
	longestPoll = 250 * time.Millisecond
)

// claim is the sole right to send a write, until its window ends.
type claim struct {
	entry
	key key
	at  revision
}

// claim returns the right to send the flight's write, or else the result of the
// call that had it first.
func (l *Ledger) claim(ctx context.Context, f *flight, admit func() error) (*claim, Result, error) {
	var pending *Result // another replica's, when last seen
	admitted := false
	for wait := firstPoll; ; wait = min(2*wait, longestPoll) {
		held, at, err := l.holder(ctx, f)
		switch {
		case err != nil && pending != nil:
			return nil, *pending, nil // an error would say that the write was not sent
		case err != nil:
			return nil, Result{}, err
		case held.live():
			earlier := Result{Outcome: held.Outcome, Repeat: true, HeldUntil: held.Until}
			f.holdUntil(held.Until)
			if !held.Pending || !pause(ctx, wait) {
				return nil, earlier, nil
			}
			pending = &earlier
			continue
		case pending != nil && !time.Now().Before(pending.HeldUntil):
			// This call came within the window, so it is a repeat however long it waited.
			return nil, *pending, nil
		}
		pending = nil
		if !admitted {
			if err := admit(); err != nil {
				return nil, Result{}, err
			}
			admitted = true
		}
		if c, err := l.take(ctx, f, at); !errors.Is(err, errConflict) {
			return c, Result{}, err
		}
		if !pause(ctx, wait) {
			// Another replica took it at the same moment.
			return nil, Result{Repeat: true, HeldUntil: f.heldUntil()}, nil
		}
	}
}

// holder returns the write's entry, or the zero entry when it is the create of a
// task that has been completed since.
func (l *Ledger) holder(ctx context.Context, f *flight) (entry, revision, error) {
	held, at, err := l.store.load(ctx, f.key)
	if err != nil || !held.live() || held.State != Done || f.write.Completes != "" {
		return held, at, err
	}
	// When the mark cannot be read, the create is still a true answer.
	if completed, _, err := l.store.load(ctx, l.store.key(markIdentity(held.TaskID))); err == nil && completed.Mark {
		return entry{}, at, nil
	}
	return held, at, nil
}

func (l *Ledger) take(ctx context.Context, f *flight, at revision) (*claim, error) {
	c := &claim{entry{Until: time.Now().Add(l.window), Attempt: rand.Text(), Pending: true}, f.key, at}
	stored, err := l.store.swap(ctx, c.key, c.entry, at)
	if err == nil {
		c.at = stored
		f.holdUntil(c.Until)
		return c, nil
	}
	if !errors.Is(err, errConflict) && !errors.Is(err, ErrFull) {
		// The claim may have been stored, or be yet, and would hold back the retry.
		l.working.Go(func() {
			l.keepTrying(c, func() error { return l.replace(l.life, c, entry{}) }, err)
		})
	}
	return nil, err
}

// replace puts an entry in a claim's place, unless another claim has it by now.
// A claim that is still on its way to the store can no longer land afterwards.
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
		case held.Attempt != c.Attempt:
			return nil
		}
		at, err = l.store.swap(ctx, c.key, e, at)
	}
	if err == nil {
		c.at = at
	}
	return err
}
