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
func (c *Client) brokerError(err error, hangUp func(error)) {
	kind := "other"
	denial := publishDenial.FindStringSubmatch(err.Error())
	switch {
	case denial != nil:
		kind = "publish_denied"
		c.deny(denial[1])
	case errors.Is(err, nats.ErrPermissionViolation):
		kind = "subscribe_denied"
		hangUp(err) // without its inbox the bridge could send writes and never learn their outcome
	case errors.Is(err, nats.ErrSlowConsumer):
		kind = "slow_consumer"
	case loginRefusal.MatchString(err.Error()):
		kind = "authorization"
	}
	c.monitor.NATSError(kind, err.Error())
}

// deny ends the requests on a subject. A denial names no request, and permissions can
// change between two, so writes count as denied only once there is a denial for each.
func (c *Client) deny(subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return
	}
	c.link.unheardWrites[subject]--
	if c.link.unheardWrites[subject] > 0 {
		return
	}
	delete(c.link.unheardWrites, subject)
	for _, p := range c.pending {
		if p.Subject == subject && p.link == c.link && !p.heard {
			p.heard = true
			p.finish(nil, ErrDenied)
		}
	}
}
