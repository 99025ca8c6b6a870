package edge

import (
	"sync"
	"time"
)

// Of one caller, over all its sessions, so that no caller can push out another's events.
const (
	retainedEvents = 1024
	retainedBytes  = 2 << 20
)

type event struct {
	session   *session
	number    uint64
	at        time.Time
	text      []byte
	delivered func()
}

// retention holds recent events for clients that resume. Empty, it holds no memory.
type retention struct {
	mu     sync.Mutex
	events []event // oldest first
	bytes  int
}

func (r *retention) add(e event) {
	e.at = time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events, r.bytes = append(r.events, e), r.bytes+len(e.text)
	for len(r.events) > retainedEvents || r.bytes > retainedBytes {
		r.dropOldest()
	}
}

func (r *retention) expire(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.events) > 0 && now.Sub(r.events[0].at) > resumeWindow {
		r.dropOldest()
	}
	if len(r.events) == 0 {
		r.events = nil
	}
}

func (r *retention) dropOldest() {
	r.bytes -= len(r.events[0].text)
	r.events[0] = event{}
	r.events = r.events[1:]
}

// after returns the session's events that follow the numbered one.
func (r *retention) after(s *session, number uint64) (missed []event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		if e.session == s && e.number > number {
			missed = append(missed, e)
		}
	}
	return missed
}
