package natsclient

import (
	"errors"
	"regexp"

	"github.com/nats-io/nats.go"
)

// nats.go passes these on in the broker's words.
var (
	publishDenial = regexp.MustCompile(`(?i)violation for publish to "([^"]+)"`)
	loginRefusal  = regexp.MustCompile(`(?i)authorization violation|authentication (expired|revoked|timeout)`)
)

// brokerError handles an error that names no request.
func (c *Client) brokerError(l *link, err error) {
	kind := "other"
	denial := publishDenial.FindStringSubmatch(err.Error())
	switch {
	case denial != nil:
		kind = "publish_denied"
		c.deny(l, denial[1])
	case errors.Is(err, nats.ErrPermissionViolation):
		kind = "subscribe_denied"
		l.cut(err) // without its inbox the bridge could send writes and never learn their outcome
	case errors.Is(err, nats.ErrSlowConsumer):
		kind = "slow_consumer"
	case loginRefusal.MatchString(err.Error()):
		kind = "authorization"
	}
	c.recorder.NATSError(kind, err.Error())
}

// deny counts one denial. It names only a subject, and permissions can change between
// two requests, so the waiting requests fail only once there is a denial for each.
func (c *Client) deny(l *link, subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.unconfirmed[subject] == 0 {
		return // it was published through Conn
	}
	l.unconfirmed[subject]--
	var waiting []*Pending
	for _, p := range c.pending {
		if p.link == l && p.Subject == subject && !p.confirmed {
			waiting = append(waiting, p)
		}
	}
	switch left := l.unconfirmed[subject]; {
	case left == 0:
		for _, p := range waiting {
			p.finish(nil, ErrDenied)
		}
	case left >= len(waiting):
		// A request that was abandoned would spoil this link's count for good.
		l.cut(errors.New("the broker denies a subject on which an earlier request went unanswered"))
	}
}
