package natsclient

import (
	"strconv"
	"sync"
)

// The waitingRoom holds the requests that have not been answered.
type waitingRoom struct {
	mu       sync.Mutex
	requests map[string]*waiter // by reply subject
	serial   uint64
}

type waiter struct {
	Request
	link    *link
	replyTo string
	ended   chan ending // has room for the one ending, so a NATS callback never blocks
}

type ending struct {
	reply   []byte
	failure *Failure
}

// enter returns nil if the link has been lost. The first of the unsent must send them all.
func (room *waitingRoom) enter(inbox string, l *link, r Request) (w *waiter, first bool) {
	w = &waiter{Request: r, link: l, ended: make(chan ending, 1)}
	room.mu.Lock()
	defer room.mu.Unlock()
	if l.lost.Err() != nil {
		return nil, false
	}
	room.serial++
	w.replyTo = inbox + strconv.FormatUint(room.serial, 36)
	room.requests[w.replyTo] = w
	l.unsent = append(l.unsent, w)
	return w, len(l.unsent) == 1
}

func (room *waitingRoom) takeUnsent(l *link) (unsent []*waiter) {
	room.mu.Lock()
	defer room.mu.Unlock()
	unsent, l.unsent = l.unsent, nil
	return unsent
}

func (room *waitingRoom) abandon(w *waiter) {
	room.mu.Lock()
	defer room.mu.Unlock()
	if room.requests[w.replyTo] != nil {
		delete(room.requests, w.replyTo)
		w.link.abandoned[w.Subject]++ // its denial may be on the way, and must not pass to another
	}
}

func (room *waitingRoom) answer(replyTo string, end ending) {
	room.mu.Lock()
	defer room.mu.Unlock()
	if w := room.requests[replyTo]; w != nil {
		room.end(w, end)
		room.matchDenials(w.link, w.Subject)
	}
}

func (room *waitingRoom) linkLost(l *link) {
	room.mu.Lock()
	defer room.mu.Unlock()
	for _, w := range room.requests {
		if w.link == l && !w.Patient {
			room.end(w, ending{failure: ErrLinkLost})
		}
	}
}

func (room *waitingRoom) end(w *waiter, end ending) {
	delete(room.requests, w.replyTo)
	w.ended <- end
}
