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

func (t *pendingTable) deny(l *link, subject string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.denied[subject] == nil {
		l.denied[subject] = &denials{doubt: time.AfterFunc(doubtTime, func() { l.cut(errDenialsInDoubt) })}
	}
	l.denied[subject].count++
	t.matchDenials(l, subject)
}

func (t *pendingTable) matchDenials(l *link, subject string) {
	denied := l.denied[subject]
	if denied == nil || l.lost.Err() != nil {
		return
	}
	var unanswered []*Pending
	for _, p := range t.requests {
		if p.link == l && p.Subject == subject && !p.delivered {
			unanswered = append(unanswered, p)
		}
	}
	if len(unanswered)+l.abandoned[subject] > denied.count {
		return
	}
	denied.doubt.Stop()
	delete(l.denied, subject)
	delete(l.abandoned, subject)
	for _, p := range unanswered {
		t.finish(p, result{failure: ErrDenied})
	}
}
