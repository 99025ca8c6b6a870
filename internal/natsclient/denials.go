package natsclient

import (
	"errors"
	"time"
)

// A denial names a subject, not a request, and permissions can change between two
// requests. So requests count as denied only once there is a denial for each.
//
// One that got through and is never answered would spoil that count for as long as
// the link lasts. After doubtTime the link is therefore given up for a new one.
const doubtTime = time.Second

var errDenialsInDoubt = errors.New("the broker's permissions changed while requests were unanswered")

// denials are those of one subject that have not been matched to requests.
type denials struct {
	count int
	doubt *time.Timer
}

func (room *waitingRoom) deny(l *link, subject string) {
	room.mu.Lock()
	defer room.mu.Unlock()
	if l.denied[subject] == nil {
		l.denied[subject] = &denials{doubt: time.AfterFunc(doubtTime, func() { l.cut(errDenialsInDoubt) })}
	}
	l.denied[subject].count++
	room.matchDenials(l, subject)
}

func (room *waitingRoom) matchDenials(l *link, subject string) {
	denied := l.denied[subject]
	if denied == nil || l.lost.Err() != nil {
		return
	}
	var unanswered []*waiter
	for _, w := range room.requests {
		if w.link == l && w.Subject == subject {
			unanswered = append(unanswered, w)
		}
	}
	if len(unanswered)+l.abandoned[subject] > denied.count {
		return
	}
	denied.doubt.Stop()
	delete(l.denied, subject)
	delete(l.abandoned, subject)
	for _, w := range unanswered {
		room.end(w, ending{failure: ErrDenied})
	}
}
