package natsclient

import (
	"context"
	"errors"
	"regexp"
	"sync"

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
		if l := c.link.Load(); l.usable() {
			l.deny(denial[1])
		}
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

// A permission is what the requests on one subject and one link wait on for a denial.
//
// A denial names only the subject, and permissions can change between two requests.
// So writes count as denied only once there is a denial for each.
type permission struct {
	reads    context.Context // ends with the link too
	endReads context.CancelCauseFunc

	writes      chan struct{} // closed to deny them
	unconfirmed int           // writes for which neither a message nor a denial has come back
}

// permission is called with l.mu held.
func (l *link) permission(subject string) *permission {
	p := l.permissions[subject]
	if p == nil {
		p = &permission{writes: make(chan struct{})}
		p.reads, p.endReads = context.WithCancelCause(l.lost)
		l.permissions[subject] = p
	}
	return p
}

// readLifetime ends when the link is lost or the subject is denied.
func (l *link) readLifetime(subject string) context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.permission(subject).reads
}

// countWrite comes before the publish. Call confirm once no denial can come for the write.
func (l *link) countWrite(subject string) (denied <-chan struct{}, confirm func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.permission(subject)
	p.unconfirmed++
	return p.writes, sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		p.unconfirmed--
	})
}

func (l *link) deny(subject string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.permission(subject)
	p.unconfirmed--
	if p.unconfirmed <= 0 {
		p.endReads(ErrDenied)
		close(p.writes)
		delete(l.permissions, subject)
	}
}
