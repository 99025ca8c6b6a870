package ledger

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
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
	Doubted // its reply is awaited, and may never come
)

func (s State) settled() bool { return s == Done || s == NotDone }

func (s State) awaitsReply() bool { return s == Sending || s == Doubted }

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

func (r record) live() bool { return r.State != NotDone && (r.inWindow() || ahead(r.Remembered)) }

// ahead goes by the monotonic clock, which cannot be set back, and by the wall clock,
// which goes on while the machine sleeps.
func ahead(t time.Time) bool { return time.Until(t) > 0 && time.Until(t.Round(0)) > 0 }

// An entry is one write.
type entry struct {
	name   outcome.Write
	digest string
	keys   []key // where the bucket holds it
	remote bool  // another replica sent it, so it is only a copy for one call

	// Both end once the outcome is stored, and doubted as soon as the state is not Sending.
	doubted, settled         context.Context
	markDoubted, markSettled context.CancelFunc

	// Guarded by Ledger.mu.
	record
	failure *outcome.Failure
	late    bool // the call that sent it ended without the outcome
}

func newEntry(name outcome.Write, digest string, r record) *entry {
	e := &entry{name: name, digest: digest, record: r}
	e.settled, e.markSettled = context.WithCancel(context.Background())
	e.doubted, e.markDoubted = context.WithCancel(e.settled)
	if r.State != Sending {
		e.markDoubted()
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

// A key leads to a write. Each write has one for its arguments, and one for the task
// that it completes or has created.
type key struct {
	local    string // in the table
	shared   string // in the bucket
	revision uint64 // of the bucket's value when it was read, or 0 if there was none
	task     string // in a completedKey
	caller   string // in a writeKey, as is tool
	tool     string
}

func (l *Ledger) key(name string) key {
	k := key{local: name}
	if l.options.Bucket != nil {
		k.shared = l.options.Bucket.key(name)
	}
	return k
}

func (l *Ledger) createdKey(taskID string) key { return l.key("created " + taskID) }

func (l *Ledger) completedKey(taskID string) key {
	k := l.key("completed " + taskID)
	k.task = taskID
	return k
}

// writeKey is in the table the digest that the write's receipts carry, so that they lead back to it.
func (l *Ledger) writeKey(w Write) key {
	identity := fmt.Sprintf("write %q %q %s", w.Caller, w.Tool, w.Arguments)
	k := l.key(identity)
	k.caller, k.tool = w.Caller, w.Tool
	if l.options.Journal != nil {
		k.local = l.options.Journal.Digest([]byte(identity))
	} else {
		k.local = fmt.Sprintf("%x", sha256.Sum256([]byte(identity)))
	}
	return k
}

// A slot is what a key led to when a call read it.
type slot struct {
	key
	entry   *entry // nil if there was no write
	record  record
	inTable *entry // differs from entry if the bucket had a later write
}

func (l *Ledger) find(ctx context.Context, k key) (slot, *outcome.Failure) {
	s := slot{key: k}
	l.mu.Lock()
	s.inTable = l.table[k.local]
	l.mu.Unlock()
	if s.inTable != nil {
		s.entry = s.inTable
		s.record = l.read(s.entry)
	}
	if l.options.Bucket == nil {
		return s, nil
	}
	return l.findShared(ctx, s)
}

// capacity is the number of keys that the table holds: two for each write.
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
		maps.DeleteFunc(l.table, func(_ string, e *entry) bool { return !e.live() })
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
	e := newEntry(w.Write, slots[0].local, l.newRecord(Sending, w.CorrelationID, w.Target.ID, time.Now()))
	for _, s := range slots {
		l.table[s.local] = e
		e.keys = append(e.keys, s.key)
	}
	l.working.Add(1)
	return e, nil
}

// file makes one more key lead to an entry, unless another write has taken it.
func (l *Ledger) file(e *entry, s slot) {
	l.mu.Lock()
	if l.table[s.local] == s.inTable && !e.remote {
		l.table[s.local] = e
	}
	l.mu.Unlock()
	l.share(e, l.read(e), s.key)
}

// withdraw gives the slots back to what they held before the entry.
func (l *Ledger) withdraw(e *entry, slots []slot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range slots {
		switch {
		case l.table[s.local] != e:
		case s.inTable == nil:
			delete(l.table, s.local)
		default:
			l.table[s.local] = s.inTable
		}
	}
}
