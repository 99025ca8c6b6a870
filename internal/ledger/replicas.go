package ledger

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

// A replica claims a write's keys in the bucket before it sends the write, and updates
// them as it learns more. This file has all that the ledger does with the bucket.

// findShared adds to a slot what the bucket holds under its key.
func (l *Ledger) findShared(ctx context.Context, w Write, s slot) (slot, *outcome.Failure) {
	stored, revision, failed := l.options.Bucket.read(ctx, s.shared)
	s.revision = revision
	sameWrite := s.entry != nil && stored.CorrelationID == s.record.CorrelationID
	later := !s.record.live() || stored.Sent.After(s.record.Sent)
	switch {
	case failed != nil:
	case sameWrite:
		l.learn(s.entry, stored)
		s.record = l.read(s.entry)
	case stored.live() && later:
		if taskID, ok := strings.CutPrefix(s.local, completedPrefix); ok {
			stored.Completes = taskID // earlier releases left it out
		}
		s.record = stored
		s.entry = newEntry(w.Write, stored)
		s.entry.remote = true
		s.entry.digests = []string{s.local}
		s.entry.keys = []key{s.key}
	}
	return s, failed
}

// learn takes over what another replica has found out about a write.
func (l *Ledger) learn(e *entry, stored record) {
	if stored.State == Done {
		l.settle(e, cmp.Or(stored.TaskID, e.Completes), nil, outcome.ByReplica)
	}
	if stored.heard() {
		l.mu.Lock()
		defer l.mu.Unlock()
		e.Until = stored.Until
		e.Remembered = time.Time{}
	}
}

const (
	firstPoll   = 5 * time.Millisecond
	longestPoll = 250 * time.Millisecond
)

// follow stands in for the reply to another replica's write, by polling the bucket.
func (l *Ledger) follow(ctx context.Context, e *entry) {
	for pause := firstPoll; e.settled.Err() == nil && natsclient.Sleep(ctx, pause); pause = min(2*pause, longestPoll) {
		stored, _, err := l.options.Bucket.get(ctx, e.keys[0].shared)
		switch {
		case err != nil:
		case stored.CorrelationID != e.CorrelationID || !stored.live():
			l.change(e, NotDone, "", errTaken)
			e.markSettled()
		case stored.State == Unknown:
			l.change(e, Unknown, "", nil)
		default:
			l.learn(e, stored)
		}
	}
}

// claim stores a new write under its keys, if they are as the call found them. It returns
// the slots that may hold the write now.
func (l *Ledger) claim(ctx context.Context, e *entry, slots []slot) ([]slot, *outcome.Failure) {
	if l.options.Bucket == nil {
		return nil, nil
	}
	for i, s := range slots {
		err := l.options.Bucket.put(ctx, s.shared, l.read(e), s.revision)
		switch {
		case errors.Is(err, errChanged):
			return slots[:i], errTaken
		case errors.Is(err, errNoRoom):
			return slots[:i], errFull
		case err != nil:
			return slots[:i+1], errBucket
		}
	}
	return slots, nil
}

// release gives claimed slots back to what they held, so that a retry is not held back.
func (l *Ledger) release(e *entry, slots []slot) {
	for _, s := range slots {
		before := record{}
		if s.record.live() && l.read(s.entry).live() {
			before = l.read(s.entry)
		}
		l.share(e, before, s.key)
	}
}

// share stores a record under an entry's keys. If the bucket fails, it goes on trying in
// the background for a window, and meanwhile other replicas take the write for unknown.
func (l *Ledger) share(e *entry, r record, keys ...key) {
	if l.options.Bucket == nil {
		return
	}
	for _, k := range keys {
		err := l.update(e, r, k)
		if err == nil {
			continue
		}
		l.options.Monitor.Log().Warn("ledger entry not stored yet", "error", err.Error())
		go func() {
			ctx, stop := context.WithTimeout(l.listening, l.options.Window)
			defer stop()
			for err != nil && natsclient.Sleep(ctx, retryInterval) {
				err = l.update(e, r, k)
			}
		}()
	}
}

// update stores a record under a key, unless another write has taken the key since it was
// read. It also writes a key that is unchanged, so that a delayed claim of it is refused.
func (l *Ledger) update(e *entry, r record, k key) error {
	ctx := context.Background() // an outcome that Close cuts short is still worth storing
	stored, revision, err := l.options.Bucket.get(ctx, k.shared)
	if err != nil {
		return err
	}
	sameWrite := stored.CorrelationID == e.CorrelationID
	taken := !sameWrite && revision != k.revision
	knowsMore := sameWrite && stored.State == Done && !r.heard()
	if taken || knowsMore {
		return nil
	}
	return l.options.Bucket.put(ctx, k.shared, r, revision)
}
