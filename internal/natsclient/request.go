package natsclient

import (
	"context"
	"errors"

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
	// Batched lets it wait for other requests that are ready. It is for reads only.
	Batched bool
	// Interim, if set, picks out replies that another may follow. It must not block.
	Interim func(reply []byte) bool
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
	case l == nil:
		return nil, ErrDisconnected
	}
	p := c.pending.add(c.inbox, l, r)
	if p == nil {
		return nil, ErrDisconnected
	}
	if r.Batched {
		c.batch.publish(c, p)
	} else {
		c.publish(p)
	}
	return p, nil
}

func (c *Client) publish(p *Pending) {
	// nats.go makes both of these checks before it buffers a byte.
	switch err := p.link.conn.PublishMsg(&nats.Msg{Subject: p.Subject, Reply: p.replyTo, Header: p.Header, Data: p.Body}); {
	case errors.Is(err, nats.ErrConnectionClosed):
		c.pending.answer(p.replyTo, result{failure: ErrDisconnected})
	case errors.Is(err, nats.ErrMaxPayload):
		c.recorder.NATSError("oversized", "a request to "+p.Subject+" is over the broker's max_payload")
		c.pending.answer(p.replyTo, result{failure: ErrOversized})
	case err != nil:
		p.link.cut(err) // a write to the socket failed, after sending who knows how much
	}
}
