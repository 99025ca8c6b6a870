package natsclient

import (
	"strconv"
	"sync"
)

// The waitingRoom holds the requests that have been sent and not answered.
type waitingRoom struct {
	mu       sync.Mutex
	requests map[string]*waiter // by reply subject
	serial   uint64
}

type waiter struct {
	link             *link
	subject, replyTo string
	patient          bool
	ended            chan ending // has room for the one ending, so a NATS callback never blocks
}

type ending struct {
	reply   []byte
	failure *Failure
}

func (room *waitingRoom) enter(inbox string, l *link, r Request) *waiter {
	w := &waiter{link: l, subject: r.Subject, patient: r.Patient, ended: make(chan ending, 1)}
	room.mu.Lock()
	defer room.mu.Unlock()
	room.serial++
	w.replyTo = inbox + strconv.FormatUint(room.serial, 36)
	room.requests[w.replyTo] = w
	return w
}

func (room *waitingRoom) leave(w *waiter) {
	room.mu.Lock()
	defer room.mu.Unlock()
	if room.requests[w.replyTo] == nil {
		return
	}
	delete(room.requests, w.replyTo)
	// An unmatched denial may have been this request's, and must not pass to another.
	if w.link.denied[w.subject] > 0 {
		w.link.denied[w.subject]--
	}
}

func (room *waitingRoom) answer(replyTo string, end ending) {
	room.mu.Lock()
	defer room.mu.Unlock()
	if w := room.requests[replyTo]; w != nil {
		room.end(w, end)
		room.matchDenials(w.link, w.subject)
	}
}

func (room *waitingRoom) linkLost(l *link) {
	room.mu.Lock()
	defer room.mu.Unlock()
	for _, w := range room.requests {
		if w.link == l && !w.patient {
			room.end(w, ending{failure: ErrLinkLost})
		}
	}
}

func (room *waitingRoom) deny(l *link, subject string) {
	room.mu.Lock()
	defer room.mu.Unlock()
	l.denied[subject]++
	room.matchDenials(l, subject)
}

// A denial names a subject, not a request, and permissions can change between two
// requests. So requests count as denied only once there is a denial for each.
func (room *waitingRoom) matchDenials(l *link, subject string) {
	if l.denied[subject] == 0 {
		return
	}
	var unanswered []*waiter
	for _, w := range room.requests {
		if w.link == l && w.subject == subject {
			unanswered = append(unanswered, w)
		}
	}
	if len(unanswered) > l.denied[subject] {
		return
	}
	delete(l.denied, subject)
	for _, w := range unanswered {
		room.end(w, ending{failure: ErrDenied})
	}
}

func (room *waitingRoom) end(w *waiter, end ending) {
	delete(room.requests, w.replyTo)
	w.ended <- end
}
