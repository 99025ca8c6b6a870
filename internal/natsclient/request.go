package natsclient

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/outcome"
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
	ErrNoResponders = &Failure{true, outcome.NoResponder}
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
	// SurvivesReconnect keeps listening when the link breaks: the reply may come on the next one.
	SurvivesReconnect bool
	// Interim, if set, picks out replies that another may follow. It must not block, or call the client.
	Interim func(reply []byte) bool
}

// A Pending is a request that has been sent.
type Pending struct {
	Request
	client  *Client
	link    *link
	replyTo string

	// confirmed is set by the first message for the request, after which it can no longer
	// count as not sent. Client.mu guards it.
	confirmed bool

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

// Send publishes r once, unless ctx has ended. Its failures all mean that nothing was sent.
func (c *Client) Send(ctx context.Context, r Request) (*Pending, *Failure) {
	l := c.link.Load()
	switch {
	case ctx.Err() != nil:
		return nil, ErrTooLate
	case !l.usable():
		return nil, ErrDisconnected
	}
	p := &Pending{Request: r, client: c, link: l, done: make(chan struct{})}
	c.mu.Lock()
	c.serial++
	p.replyTo = c.inbox + strconv.FormatUint(c.serial, 36)
	c.pending[p.replyTo] = p
	l.unconfirmed[r.Subject]++
	c.mu.Unlock()

	// nats.go makes both of these checks before it buffers a byte. After any other error,
	// some of the request may have left.
	switch err := l.conn.PublishMsg(&nats.Msg{Subject: r.Subject, Reply: p.replyTo, Header: r.Header, Data: r.Body}); {
	case errors.Is(err, nats.ErrConnectionClosed):
		p.Abandon()
		return nil, ErrDisconnected
	case errors.Is(err, nats.ErrMaxPayload):
		p.Abandon()
		c.recorder.NATSError("oversized", "a request to "+r.Subject+" is over the broker's max_payload")
		return nil, ErrOversized
	}
	return p, nil
}

// Wait returns the reply. When ctx ends first it returns ErrNoReply, and the request
// stays pending: wait again, or abandon it.
func (p *Pending) Wait(ctx context.Context) ([]byte, *Failure) {
	var lost <-chan struct{}
	if !p.SurvivesReconnect {
		lost = p.link.lost.Done()
	}
	failure := ErrNoReply
	select {
	case <-p.done:
	case <-ctx.Done():
	case <-lost:
		p.Abandon()
		failure = ErrLinkLost
	}
	select {
	case <-p.done: // if several were ready, the reply is worth most
		return p.reply, p.failure
	default:
		return nil, failure
	}
}

// Abandon stops listening for the reply. It does nothing once there has been one.
func (p *Pending) Abandon() {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	delete(p.client.pending, p.replyTo)
}

// finish is called with Client.mu held.
func (p *Pending) finish(reply []byte, failure *Failure) {
	delete(p.client.pending, p.replyTo)
	p.reply, p.failure = reply, failure
	close(p.done)
}
