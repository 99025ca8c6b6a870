package ledger

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"aipibridge/internal/outcome"
)

// A State is what is known of a write.
type State int

// The package's comment says how one leads to another. Buckets hold the numbers of the first two.
const (
	Unknown State = iota // it may have happened, and no reply will say
	Done
	NotDone
	Sending // its reply is awaited
)

func (s State) settled() bool { return s == Done || s == NotDone }

// rememberFor is how long a write is kept while no caller has heard that it happened.
const rememberFor = time.Hour

// longestLife is the longest that a write can matter: a caller may hear of it at the
// last moment, and its window begins then.
func longestLife(window time.Duration) time.Duration { return max(rememberFor, window) + window }

// A record is the facts of a write, which replicas share. The zero record is no write.
type record struct {
	State         State     `json:"state"`
	CorrelationID string    `json:"correlation_id"`
	Completes     string    `json:"completes"`
	TaskID        string    `json:"task_id"`
	Sent          time.Time `json:"sent"`
	Settled       time.Time `json:"settled"`
	Until         time.Time `json:"until"`      // the end of its window
	Remembered    time.Time `json:"remembered"` // how long it is kept beyond that; zero once it is heard
}

// heard reports whether the write's success has reached a caller.
func (r record) heard() bool { return r.State == Done && r.Remembered.IsZero() }

func (r record) inWindow() bool { return ahead(r.Until) }

// live reports whether the write can still have a repeat.
func (r record) live() bool {
	kept := r.inWindow() || ahead(r.Remembered)
	return kept && r.State != NotDone
}

// ahead reports whether a time is still to come, both by the monotonic clock, which
// cannot be set back, and by the wall clock, which goes on while the machine sleeps.
func ahead(t time.Time) bool { return time.Until(t) > 0 && time.Until(t.Round(0)) > 0 }

// An entry is one write.
type entry struct {
	name    outcome.Write
	digests []string // of its arguments and then its aliases, for its receipts
	keys    []key    // where the bucket holds it
	remote  bool     // another replica sent it, so it is only a copy for one call

	delivery atomic.Pointer[outcome.Delivery] // of the last answer that said it is Done

	settled       context.Context // ends once the outcome is stored
	markSettled   context.CancelFunc
	lookupDue     context.Context // ends then too, or earlier if a lookup is worth making at once
	markLookupDue context.CancelFunc

	// Guarded by Ledger.mu.
	record
	failure *outcome.Failure
	late    bool // the call that sent it ended without the outcome
}

func newEntry(name outcome.Write, r record) *entry {
	name.CorrelationID = r.CorrelationID
	e := &entry{name: name, record: r}
	e.settled, e.markSettled = context.WithCancel(context.Background())
	e.lookupDue, e.markLookupDue = context.WithCancel(e.settled)
	if r.State != Sending {
		e.markLookupDue()
	}
	if r.State == Done {
		e.markSettled()
	}
	return e
}

func (l *Ledger) newRecord(state State, correlationID, completes string, sent time.Time) record {
	return record{
		State: state, CorrelationID: correlationID, Completes: completes,
		Sent: sent, Until: sent.Add(l.options.Window), Remembered: sent.Add(rememberFor),
	}
}

func (l *Ledger) read(e *entry) record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return e.record
}

// A key leads to a write. Each write has one for its arguments, one for each alias, and
// one for the task that it completes or has created.
type key struct {
	local    string // in the table
	shared   string // in the bucket
	revision uint64 // of the bucket's value when it was read, or 0 if there was none
}

// A task's key is one of these and its id.
const (
	createdPrefix   = "created "
	completedPrefix = "completed "
)

func (l *Ledger) key(name string) key {
	k := key{local: name}
	if l.options.Bucket != nil {
		k.shared = l.options.Bucket.key(name)
	}
	return k
}

// argumentsKey is, in the table, the digest that receipts carry, so that they lead back to the write.
func (l *Ledger) argumentsKey(w Write, arguments []byte) key {
	identity := fmt.Sprintf("write %q %q %s", w.Caller, w.Tool, arguments)
	k := l.key(identity)
	k.local = l.options.Journal.Digest([]byte(identity))
	return k
}

// A slot is what a key led to when a call read it.
type slot struct {
	key
	entry   *entry // nil if there was no write
	record  record
	inTable *entry // differs from entry if the bucket had a later write
}

func keysOf(slots []slot) (keys []key) {
	for _, s := range slots {
		keys = append(keys, s.key)
	}
	return keys
}

func (l *Ledger) find(ctx context.Context, w Write, k key) (slot, *outcome.Failure) {
	l.mu.Lock()
	e := l.table[k.local]
	l.mu.Unlock()
	s := slot{key: k, entry: e, inTable: e}
	if e != nil {
		s.record = l.read(e)
	}
	if l.options.Bucket == nil {
		return s, nil
	}
	return l.findShared(ctx, w, s)
}

// findWrite returns the slots of a write's arguments and aliases, and the first of them
// that holds a write which this one may repeat.
func (l *Ledger) findWrite(ctx context.Context, w Write) (slots []slot, earlier slot, failed *outcome.Failure) {
	for i, arguments := range append([][]byte{w.Arguments}, w.Aliases...) {
		s, failed := l.find(ctx, w, l.argumentsKey(w, arguments))
		if failed != nil {
			return nil, s, failed
		}
		counts := i == 0 || !w.Target.Exact
		if counts && earlier.entry == nil && s.record.live() {
			earlier = s
		}
		slots = append(slots, s)
	}
	return slots, earlier, nil
}

// capacity is the number of keys that the table holds. A create has two, and a complete usually three.
const capacity = 2 << 16

// enter puts a new write in the slots, if they are as the call found them. Close then waits for it.
func (l *Ledger) enter(ctx context.Context, w Write, slots []slot) (*entry, *outcome.Failure) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range slots {
		if l.table[s.local] != s.inTable {
			return nil, errTaken
		}
	}
	if time.Since(l.swept) > time.Second {
		l.swept = time.Now()
		maps.DeleteFunc(l.table, func(_ string, e *entry) bool { return e == nil || !e.live() })
	}
	if failed := w.Admit(); failed != nil {
		return nil, failed
	}
	switch {
	case ctx.Err() != nil:
		return nil, errEnded
	case l.open.Err() != nil:
		return nil, errClosed
	case len(l.table) >= capacity:
		return nil, errFull
	}
	e := newEntry(w.Write, l.newRecord(Sending, w.CorrelationID, w.Target.ID, time.Now()))
	e.keys = keysOf(slots)
	for i, s := range slots {
		l.table[s.local] = e
		if i <= len(w.Aliases) {
			e.digests = append(e.digests, s.local)
		}
	}
	l.working.Add(1)
	return e, nil
}

// link makes more keys lead to an entry, except those that another write has taken.
func (l *Ledger) link(e *entry, slots ...slot) {
	l.mu.Lock()
	for _, s := range slots {
		if l.table[s.local] == s.inTable && !e.remote {
			l.table[s.local] = e
		}
	}
	l.mu.Unlock()
	l.share(e, l.read(e), keysOf(slots)...)
}

// withdraw gives the slots back to what they held before the entry.
func (l *Ledger) withdraw(e *entry, slots []slot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range slots {
		if l.table[s.local] == e {
			l.table[s.local] = s.inTable
		}
	}
}
