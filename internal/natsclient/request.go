package natsclient

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
)

// A Failure is why a request has no reply. Its text holds nothing from the broker.
type Failure struct {
	// NotSent is true only when no responder got the request, and none ever will.
	NotSent bool
	text    string
}

func (f *Failure) Error() string { return f.text }

// Every way in which a request can fail.
var (
	ErrDisconnected = &Failure{true, "the bridge is not connected to NATS"}
	ErrNoResponders = &Failure{true, "nothing in Bot Army listens for this request"}
	ErrDenied       = &Failure{true, "the NATS broker denied the request"}
	ErrOversized    = &Failure{true, "the request is larger than the NATS broker accepts"}
	ErrTooLate      = &Failure{true, "the call ended before the request was sent"}

	ErrNoReply      = &Failure{false, "Bot Army did not answer in time"}
	ErrLinkLost     = &Failure{false, "the link to NATS broke before Bot Army answered"}
	ErrServiceError = &Failure{false, "Bot Army answered with a service error"}
)

// A Request is one message to a responder.
type Request struct {
	Subject string
	Header  nats.Header
	Body    []byte
	// SurvivesReconnect marks a write: its reply may come after a reconnect, and its
	// Failure.NotSent is exact. Any other request must be safe to repeat.
	SurvivesReconnect bool
	// Interim, if set, picks out replies that another may follow. It must not block, or call the client.
	Interim func(reply []byte) bool
}

// A Pending is a request whose reply is being listened for.
type Pending struct {
	Request
	client  *Client
	link    *link
	replyTo string
	heard   bool // a message has come for it, so it can no longer count as not sent

	done    chan struct{} // closed once reply and failure are set
	reply   []byte
	failure *Failure
}

// Request sends r once, and waits for the responder's reply until ctx ends.
func (c *Client) Request(ctx context.Context, r Request) ([]byte, *Failure) {
	p, failure := c.Send(ctx, r)
	if failure != nil {
		return nil, failure
	}
	defer p.Abandon()
	return p.Wait(ctx)
}

// Send sends r once, unless ctx has ended. Its failures all mean that nothing was sent.
func (c *Client) Send(ctx context.Context, r Request) (*Pending, *Failure) {
	if ctx.Err() != nil {
		return nil, ErrTooLate
	}
	p := c.expectReply(r)
	switch {
	case p == nil:
		return nil, ErrDisconnected
	case r.SurvivesReconnect:
		p.publish()
	default:
		c.reads.publish(p)
	}
	return p, nil
}

// expectReply returns nil while there is no connection.
func (c *Client) expectReply(r Request) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil
	}
	c.requests++
	p := &Pending{Request: r, client: c, link: c.link, replyTo: c.inbox + strconv.FormatUint(c.requests, 36), done: make(chan struct{})}
	c.pending[p.replyTo] = p
	if r.SurvivesReconnect {
		c.link.unheardWrites[r.Subject]++
	}
	return p
}

func (p *Pending) publish() {
	// nats.go makes these checks before it buffers a byte. After any other error, some of the request may have left.
	err := p.link.conn.PublishMsg(&nats.Msg{Subject: p.Subject, Reply: p.replyTo, Header: p.Header, Data: p.Body})
	switch {
	case errors.Is(err, nats.ErrConnectionClosed), errors.Is(err, nats.ErrReconnectBufExceeded):
		p.fail(ErrDisconnected)
	case errors.Is(err, nats.ErrMaxPayload):
		p.client.monitor.NATSError("oversized", "a request to "+p.Subject+" is over the broker's max_payload")
		p.fail(ErrOversized)
	}
}

// Wait returns the reply. When ctx ends first it returns ErrNoReply, and the request
// stays pending: wait again, or abandon it.
func (p *Pending) Wait(ctx context.Context) ([]byte, *Failure) {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	select {
	case <-p.done: // if both were ready, the reply is worth more
		return p.reply, p.failure
	default:
		return nil, ErrNoReply
	}
}

// Abandon stops listening for the reply.
func (p *Pending) Abandon() { p.fail(ErrNoReply) }

func (p *Pending) fail(failure *Failure) {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	p.markHeard() // no denial will come for it now
	p.finish(nil, failure)
}

// markHeard and finish are called with the client's mutex held.
func (p *Pending) markHeard() {
	if !p.heard && p.SurvivesReconnect {
		p.link.unheardWrites[p.Subject]--
	}
	p.heard = true
}

func (p *Pending) finish(reply []byte, failure *Failure) {
	if p.client.pending[p.replyTo] == p {
		delete(p.client.pending, p.replyTo)
		p.reply = reply
		p.failure = failure
		close(p.done)
	}
}
