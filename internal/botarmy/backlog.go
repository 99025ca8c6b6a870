package botarmy

import (
	"slices"
	"sync"
	"time"

	"aipibridge/internal/outcome"
)

// Bot Army serves one message at a time, and goes on with those whose callers have
// left. So a request holds a slot from when it is sent until it is answered or lost.
// Slots come from pools, so that a flood cannot take the room of a write or of a
// caller who has no part in it.
type pool int

const (
	sharedPool pool = iota
	writePool
	idlePool  // for a caller with nothing outstanding
	quietPool // for a caller that has not asked for quietTime
	poolCount
)

var poolSizes = [poolCount]int{sharedPool: 64, writePool: 32, idlePool: 16, quietPool: 16}

const (
	quietTime = 3 * time.Second

	// Bot Army is behind when a request has waited for lateTime, and either its last
	// answer was as late or shortBacklog requests are outstanding. The shared pool
	// then shrinks to that number.
	lateTime     = time.Second
	shortBacklog = 8

	// lostTime is twice as long as a responder waits on its own upstream.
	lostTime = 10 * time.Second
)

// A backlog is the requests that are outstanding at Bot Army.
type backlog struct {
	lost func(subject string) // told of a request that is given up while someone waits for it

	mu       sync.Mutex
	slots    []*slot // in the order of sending
	taken    [poolCount]int
	callers  map[string]*callerLoad
	answers  map[string]answer // the last on each subject
	last     answer            // on any subject
	slowedAt time.Time         // when a task bot's answer was late; zero once one is prompt
	sweeper  *time.Timer       // nil while nothing is outstanding
}

type answer struct{ sent, came time.Time }

type callerLoad struct {
	reads, writes int
	asked         time.Time
}

type slot struct {
	subject string
	sent    time.Time
	pool    pool
	count   *int   // the caller's reads or writes; nil once removed
	removed func() // set once its caller has left
}

func newBacklog(lost func(subject string)) *backlog {
	return &backlog{lost: lost, callers: map[string]*callerLoad{}, answers: map[string]answer{}}
}

// admit returns a slot, or refuses at once with a time to wait.
func (b *backlog) admit(r *Requester, subject string) (*slot, *outcome.Failure) {
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	load := b.callers[r.Caller]
	if load == nil {
		load = new(callerLoad)
		b.callers[r.Caller] = load
	}
	if !r.asked { // a call stays quiet for all its pages
		r.asked, r.quiet = true, now.Sub(load.asked) >= quietTime
	}
	load.asked = now

	s := &slot{subject: subject, sent: now, count: &load.reads}
	if r.Writing {
		s.count = &load.writes
	}
	shared := max(poolSizes[sharedPool], r.MaxCalls)
	if b.isBehind(now, len(b.slots)) {
		shared = shortBacklog
	}
	hasRoom := func(p pool) bool { return b.taken[p] < poolSizes[p] }
	switch {
	case *s.count >= r.MaxCalls:
		return nil, outcome.OverLimit("Bot Army is still working on this caller's earlier requests (MAX_CALLS)", b.waitTime(now))
	case b.taken[sharedPool] < shared:
		s.pool = sharedPool
	case r.Writing && hasRoom(writePool):
		s.pool = writePool
	case *s.count == 0 && hasRoom(idlePool):
		s.pool = idlePool
	case r.quiet && hasRoom(quietPool):
		s.pool = quietPool
	default:
		return nil, outcome.OverLimit("Bot Army is busy with earlier requests", b.waitTime(now))
	}
	*s.count++
	b.taken[s.pool]++
	b.slots = append(b.slots, s)
	if b.sweeper == nil {
		b.sweeper = time.AfterFunc(lateTime, b.sweep)
	}
	return s, nil
}

// waitTime guesses that the backlog needs about as long as its oldest request has had.
func (b *backlog) waitTime(now time.Time) time.Duration {
	return min(now.Sub(b.slots[0].sent).Truncate(time.Second)+time.Second, lostTime)
}

func (b *backlog) isBehind(now time.Time, outstanding int) bool {
	return len(b.slots) > 0 && now.Sub(b.slots[0].sent) >= lateTime &&
		(outstanding >= shortBacklog || now.Sub(b.slowedAt) < lostTime)
}

// behindForLooks does not count the writes, or many lost replies would keep each other
// from being settled.
func (b *backlog) behindForLooks() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	reads := 0
	for _, s := range b.slots {
		if s.subject != SubjectTaskCreate && s.subject != SubjectTaskComplete {
			reads++
		}
	}
	return b.isBehind(time.Now(), reads)
}

// answered frees a slot, and the earlier ones on its subject: a responder works in
// order, so their replies are lost.
func (b *backlog) answered(s *slot) {
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.last = answer{s.sent, now}
	b.answers[s.subject] = b.last
	if isTaskSubject(s.subject) { // chat and documents are slow by nature
		if b.slowedAt = (time.Time{}); now.Sub(s.sent) >= lateTime {
			b.slowedAt = now
		}
	}
	b.removeWhere(func(other *slot) bool { return other == s || other.subject == s.subject && other.sent.Before(s.sent) })
}

// overtaken reports whether the last answer on a request's subject was to a later one.
func (b *backlog) overtaken(s *slot) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.answers[s.subject].sent.After(s.sent)
}

// sweep gives up on requests whose subject has been silent for lostTime, unless
// Bot Army is still answering others that were sent before them.
func (b *backlog) sweep() {
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.removeWhere(func(s *slot) bool {
		lost := now.Sub(s.sent) >= lostTime && now.Sub(b.answers[s.subject].came) >= lostTime &&
			(b.last.sent.After(s.sent) || now.Sub(b.last.came) >= lostTime)
		if lost && s.removed == nil {
			b.lost(s.subject)
		}
		return lost
	})
	if len(b.slots) > 0 {
		b.sweeper.Reset(lateTime)
	} else {
		b.sweeper = nil
	}
}

// remove frees the slot of a request that will get no reply.
func (b *backlog) remove(s *slot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.removeWhere(func(other *slot) bool { return other == s })
}

func (b *backlog) removeWhere(gone func(*slot) bool) {
	b.slots = slices.DeleteFunc(b.slots, func(s *slot) bool {
		if !gone(s) {
			return false
		}
		*s.count--
		b.taken[s.pool]--
		if s.count = nil; s.removed != nil {
			s.removed()
		}
		return true
	})
}

// onRemoval calls fn, which must not block, once the slot is free.
func (b *backlog) onRemoval(s *slot, fn func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.removed = fn; s.count == nil {
		fn()
	}
}

func (b *backlog) size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.slots)
}
