package ledger

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Store holds the ledger's entries: in memory, or in the bucket from OpenBucket.
type Store interface {
	// key names an entry.
	key(identity []byte) key
	// load returns the zero entry when there is none.
	load(ctx context.Context, k key) (entry, revision, error)
	// swap stores the entry if the key is still at that revision, and returns
	// errConflict if not. After ErrStore it is not known whether it did.
	swap(ctx context.Context, k key, e entry, at revision) (revision, error)
}

type (
	key      string
	revision uint64 // 0 when the key has no entry
)

var errConflict = errors.New("the entry has changed")

// entry is a write, or a mark on a task. The zero entry holds nothing, and storing
// it forgets what was there.
type entry struct {
	Outcome
	CorrelationID string
	Completes     string

	Sent       time.Time
	Until      time.Time // the end of its window
	Remembered time.Time // how long it is kept beyond that; zero once a caller has heard of its success

	Attempt string // tells a claim from any other on the same key
	Pending bool   // its sender is still listening, or died
	Mark    bool   // not a write: its key names a task
}

// before goes by the monotonic clock, which cannot be set back, and by the wall
// clock, which goes on while the machine sleeps.
func before(t, limit time.Time) bool { return t.Before(limit) && t.Round(0).Before(limit.Round(0)) }

func (e entry) inWindow() bool { return before(time.Now(), e.Until) }

func (e entry) live() bool { return e.liveAt(time.Now()) }

func (e entry) liveAt(now time.Time) bool { return before(now, e.Until) || before(now, e.Remembered) }

// newEntry is a write of which nothing is known yet.
func (l *Ledger) newEntry(correlationID, completes string, sent time.Time) entry {
	return entry{
		CorrelationID: correlationID, Completes: completes,
		Sent: sent, Until: sent.Add(l.window), Remembered: sent.Add(max(rememberFor, l.window)),
	}
}

// told is the entry once a caller has heard of its success, which begins the window anew.
func (l *Ledger) told(e entry, at time.Time) entry {
	e.Until, e.Remembered = at.Add(l.window), time.Time{}
	return e
}

func (e entry) done(taskID string) entry {
	e.Outcome, e.Pending = Outcome{State: Done, TaskID: taskID}, false
	return e
}

func (e entry) result(repeat bool) Result {
	r := Result{Outcome: e.Outcome, Repeat: repeat, CorrelationID: e.CorrelationID}
	if e.State != NotDone {
		r.TaskID, r.HeldUntil = cmp.Or(e.TaskID, e.Completes), e.Until
	}
	return r
}

// update changes an entry, unless change returns false. It reports whether it did.
func (l *Ledger) update(ctx context.Context, k key, change func(entry) (entry, bool)) (bool, error) {
	for {
		held, at, err := l.store.load(ctx, k)
		if err != nil {
			return false, err
		}
		changed, wanted := change(held)
		if !wanted {
			return false, nil
		}
		if _, err = l.store.swap(ctx, k, changed, at); !errors.Is(err, errConflict) || !pause(ctx, firstPoll) {
			return err == nil, err
		}
	}
}
