package ledger

import (
	"context"
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"aipibridge/internal/receipts"
)

// capacity is the number of writes that memory holds, and the number of marks.
const capacity = 1 << 16

// memory is the store of a bridge that runs alone.
type memory struct {
	journal  *receipts.Journal
	capacity int

	mu     sync.Mutex
	writes map[key]*slot
	// A mark always finds room, in place of the oldest. A write leaves at most one,
	// so no mark is dropped within its window.
	marks *simplelru.LRU[key, *slot]
	last  revision
	swept time.Time
}

type slot struct {
	entry
	at revision
}

func newMemory(journal *receipts.Journal, capacity int) *memory {
	marks, _ := simplelru.NewLRU[key, *slot](capacity, nil) // it fails only for a size below one
	return &memory{journal: journal, capacity: capacity, writes: map[key]*slot{}, marks: marks}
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
	s := m.find(k)
	return s.entry, s.at, nil
}

func (m *memory) find(k key) slot {
	if s := m.writes[k]; s != nil {
		return *s
	}
	if s, found := m.marks.Peek(k); found {
		return *s
	}
	return slot{}
}

func (m *memory) swap(_ context.Context, k key, e entry, at revision) (revision, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep()
	switch {
	case at != m.find(k).at:
		return 0, errConflict
	case at == 0 && !e.Mark && len(m.writes) >= m.capacity:
		return 0, ErrFull
	}
	return m.put(k, e), nil
}

// restore stores an entry from before the start.
func (m *memory) restore(k key, e entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.put(k, e)
}

func (m *memory) put(k key, e entry) revision {
	m.last++
	switch {
	case !e.live():
		delete(m.writes, k)
		m.marks.Remove(k)
		return 0
	case e.Mark:
		m.marks.Add(k, &slot{e, m.last})
	default:
		m.writes[k] = &slot{e, m.last}
	}
	return m.last
}

// sweep drops what has expired, at most once a second.
func (m *memory) sweep() {
	now := time.Now()
	if before(now, m.swept.Add(time.Second)) {
		return
	}
	m.swept = now
	maps.DeleteFunc(m.writes, func(_ key, s *slot) bool { return !s.liveAt(now) })
	for _, s, found := m.marks.GetOldest(); found && !s.liveAt(now); _, s, found = m.marks.GetOldest() {
		m.marks.RemoveOldest()
	}
}
