package ledger

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"aipibridge/internal/receipts"
)

// memory is the store of a bridge that runs alone.
type memory struct {
	journal  *receipts.Journal
	capacity int

	mu    sync.Mutex
	slots map[key]*slot
	last  revision
}

type slot struct {
	entry
	at     revision
	expiry *time.Timer
}

func openMemory(journal *receipts.Journal, window time.Duration, capacity int) (*memory, error) {
	m := &memory{journal: journal, capacity: capacity, slots: map[key]*slot{}}
	if journal == nil {
		return m, nil
	}
	tail, err := journal.Tail(window)
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range tail {
		m.replay(r.Receipt, now.Add(window-r.Age))
	}
	return m, err
}

// replay applies a receipt from before the start. A write without an outcome
// stays unknown: the crash may have come just before its send, or just after.
func (m *memory) replay(r receipts.Receipt, until time.Time) {
	k := key(r.Digest)
	switch sending := m.slots[k]; {
	case r.Event == receipts.Sending:
		m.put(k, entry{Until: until})
	case r.Event == receipts.NotDone:
		m.put(k, entry{})
	case r.Event == receipts.Done && sending != nil:
		sending.Outcome = Outcome{State: Done, TaskID: r.TaskID}
	}
	if r.Event == receipts.Done && r.Completes != "" {
		m.put(m.key(markIdentity(r.Completes)), mark(until))
	}
}

// key is the digest that the write's receipts carry, so that they lead back to it.
func (m *memory) key(identity []byte) key {
	if m.journal != nil {
		return key(m.journal.Digest(identity))
	}
	sum := sha256.Sum256(identity)
	return key(sum[:])
}

func (m *memory) load(_ context.Context, k key) (entry, revision, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.slots[k]; s != nil {
		return s.entry, s.at, nil
	}
	return entry{}, 0, nil
}

func (m *memory) swap(_ context.Context, k key, e entry, at revision) (revision, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch s := m.slots[k]; {
	case s == nil && at != 0, s != nil && at != s.at:
		return 0, errConflict
	// A mark always finds room: there is at most one for each write that did.
	case s == nil && !e.Mark && len(m.slots) >= m.capacity:
		return 0, ErrFull
	}
	return m.put(k, e), nil
}

func (m *memory) put(k key, e entry) revision {
	if old := m.slots[k]; old != nil {
		old.expiry.Stop()
		delete(m.slots, k)
	}
	if !e.live() {
		return 0
	}
	m.last++
	s := &slot{entry: e, at: m.last}
	s.expiry = time.AfterFunc(time.Until(e.Until), func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.slots[k] == s {
			delete(m.slots, k)
		}
	})
	m.slots[k] = s
	return s.at
}
