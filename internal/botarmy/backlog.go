package botarmy

import (
	"slices"
	"sync"
	"time"

	"aipibridge/internal/outcome"
)

const (
	// mostOutstanding bounds the requests of all callers together.
	mostOutstanding = 64
	// lostTime is twice as long as a responder waits on its own upstream.
	lostTime = 10 * time.Second
)

// A backlog is the requests that are outstanding at Bot Army. It serves one message
// at a time, and goes on with those whose callers have left. So a request holds a
// slot from when it is sent until it is answered or lost.
type backlog struct {
	lost func(subject string) // told of a request that is given up while someone waits for it

	mu       sync.Mutex
	slots    []*slot // in the order of sending
	expiring bool    // a timer will call expire
}

type slot struct {
	caller, subject string
	writing         bool
	sent            time.Time

	// Guarded by backlog.mu.
	advanced time.Time // when it was sent, or a request ahead of it was last answered
	freed    func()    // set once its caller has left
}

// admit returns a slot, or refuses at once. Reads and writes are counted apart, so
// that a flood of reads cannot take the room of a write.
func (b *backlog) admit(r *Requester, subject string) (*slot, *outcome.Failure) {
	b.mu.Lock()
	defer b.mu.Unlock()
	own, all := 0, 0
	for _, s := range b.slots {
		if s.writing == r.Writing {
			all++
			if s.caller == r.Caller {
				own++
			}
		}
	}
	if own >= r.MaxCalls {
		return nil, b.refuse("Bot Army is still working on this caller's earlier requests (MAX_CALLS)")
	}
	if all >= max(mostOutstanding, r.MaxCalls) {
		return nil, b.refuse("Bot Army is busy with earlier requests")
	}
	now := time.Now()
	s := &slot{caller: r.Caller, subject: subject, writing: r.Writing, sent: now, advanced: now}
	b.slots = append(b.slots, s)
	if !b.expiring {
		b.expiring = true
		time.AfterFunc(time.Second, b.expire)
	}
	return s, nil
}

// refuse guesses that the backlog needs about as long as its oldest request has had.
func (b *backlog) refuse(detail string) *outcome.Failure {
	wait := time.Since(b.slots[0].sent).Truncate(time.Second) + time.Second
	return outcome.OverLimit(detail, min(wait, lostTime))
}

// answered frees a slot, and the earlier ones on its subject: a responder works in
// order, so their replies are lost.
func (b *backlog) answered(s *slot) {
	now := time.Now()
	b.removeWhere(func(other *slot) bool {
		if other.sent.After(s.sent) {
			other.advanced = now
			return false
		}
		return other.subject == s.subject
	})
}

// remove frees the slot of a request that will get no reply.
func (b *backlog) remove(s *slot) {
	b.removeWhere(func(other *slot) bool { return other == s })
}

// expire gives up on the requests that have not advanced for lostTime.
func (b *backlog) expire() {
	b.removeWhere(func(s *slot) bool {
		lost := time.Since(s.advanced) >= lostTime
		if lost && s.freed == nil {
			b.lost(s.subject)
		}
		return lost
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expiring = len(b.slots) > 0
	if b.expiring {
		time.AfterFunc(time.Second, b.expire)
	}
}

func (b *backlog) removeWhere(gone func(*slot) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.slots = slices.DeleteFunc(b.slots, func(s *slot) bool {
		isGone := gone(s)
		if isGone && s.freed != nil {
			s.freed()
		}
		return isGone
	})
}

// onFree calls fn, which must not block, once the slot is free.
func (b *backlog) onFree(s *slot, fn func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s.freed = fn
	if !slices.Contains(b.slots, s) {
		fn()
	}
}

func (b *backlog) size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.slots)
}
