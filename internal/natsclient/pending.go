package natsclient

import (
	"context"
	"strconv"
	"sync"
)

// A Pending is a request that has been sent and not yet answered.
type Pending struct {
	Request
	table   *pendingTable
	link    *link
	replyTo string
	done    chan result // has room for the one result, so a NATS callback never blocks

	// delivered is set once something has shown that the request got past the broker.
	// It can then no longer count as not sent. Guarded by table.mu.
	delivered bool
}

type result struct {
	reply   []byte
	failure *Failure
}

// Wait returns the reply. When ctx ends first it returns ErrNoReply, and the request
// stays pending: wait again, or abandon it.
func (p *Pending) Wait(ctx context.Context) ([]byte, *Failure) {
	select {
	case r := <-p.done:
		return r.reply, r.failure
	case <-ctx.Done():
	}
	select {
	case r := <-p.done: // both were ready, and a reply is worth more than a timeout
		return r.reply, r.failure
	default:
		return nil, ErrNoReply
	}
}

// Abandon stops listening for the reply. It does nothing once there has been one.
func (p *Pending) Abandon() {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	if p.table.requests[p.replyTo] != nil && !p.delivered {
		p.link.abandoned[p.Subject]++ // its denial may be on the way, and must not pass to another
	}
	delete(p.table.requests, p.replyTo)
}

type pendingTable struct {
	mu       sync.Mutex
	requests map[string]*Pending // by reply subject
	serial   uint64
}

// add returns nil if the link has been lost.
func (t *pendingTable) add(inbox string, l *link, r Request) *Pending {
	p := &Pending{Request: r, table: t, link: l, done: make(chan result, 1)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.lost.Err() != nil {
		return nil
	}
	t.serial++
	p.replyTo = inbox + strconv.FormatUint(t.serial, 36)
	t.requests[p.replyTo] = p
	return p
}

func (t *pendingTable) answer(replyTo string, r result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.requests[replyTo]
	if p == nil {
		return
	}
	p.delivered = true
	if r.failure != nil || p.Interim == nil || !p.Interim(r.reply) {
		t.finish(p, r)
	}
	t.matchDenials(p.link, p.Subject)
}

func (t *pendingTable) delivered(replyTo string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.requests[replyTo]; p != nil {
		p.delivered = true
		t.matchDenials(p.link, p.Subject)
	}
}

// noResponders handles a 503. The broker sends its own only on the link that carried
// the request, and never for one that it has delivered.
func (t *pendingTable) noResponders(l *link, replyTo string, fromBroker func(subject string) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.requests[replyTo]
	if p == nil {
		return
	}
	failure := ErrServiceError
	if p.link == l && !p.delivered && fromBroker(p.Subject) {
		failure = ErrNoResponders
	}
	t.finish(p, result{failure: failure})
	t.matchDenials(p.link, p.Subject)
}

func (t *pendingTable) linkLost(l *link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.requests {
		if p.link == l && !p.SurvivesReconnect {
			t.finish(p, result{failure: ErrLinkLost})
		}
	}
}

func (t *pendingTable) finish(p *Pending, r result) {
	delete(t.requests, p.replyTo)
	p.done <- r
}
