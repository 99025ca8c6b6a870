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
	// SurvivesReconnect marks a write. It is sent only once, its reply may come after a
	// reconnect, and its Failure.NotSent is exact. Any other request must be safe to repeat.
	SurvivesReconnect bool
	// Interim, if set, picks out replies that another may follow.
	Interim func(reply []byte) bool
}

// A Pending is a request whose reply is being listened for.
type Pending struct {
	Abandon func() // stops listening

	done    chan struct{} // closed once reply and failure are set
	reply   []byte
	failure *Failure
}

// Request sends r, and waits for the responder's reply until ctx ends.
func (c *Client) Request(ctx context.Context, r Request) ([]byte, *Failure) {
	p, failure := c.Send(ctx, r)
	if failure != nil {
		return nil, failure
	}
	defer p.Abandon()
	return p.Wait(ctx)
}

// Send starts r, unless ctx has ended. Its failures all mean that nothing was sent.
func (c *Client) Send(ctx context.Context, r Request) (*Pending, *Failure) {
	l := c.link.Load()
	switch {
	case ctx.Err() != nil:
		return nil, ErrTooLate
	case !l.usable():
		return nil, ErrDisconnected
	}
	exchange, lifetime := l.read, l.readLifetime(r.Subject)
	if r.SurvivesReconnect {
		exchange, lifetime = l.listen, l.closed
	}
	listening, abandon := context.WithCancel(lifetime)
	p := &Pending{Abandon: abandon, done: make(chan struct{}), failure: ErrServiceError} // it stays after a panic
	go func() {
		defer close(p.done)
		defer abandon()
		defer c.recoverPanic()
		reply, err := exchange(listening, r)
		p.reply, p.failure = reply, failureOf(err)
		if p.failure == ErrOversized {
			c.monitor.NATSError("oversized", "a request to "+r.Subject+" is over the broker's max_payload")
		}
	}()
	return p, nil
}

func failureOf(err error) *Failure {
	failure, known := errors.AsType[*Failure](err)
	switch {
	case known, err == nil:
		return failure
	case errors.Is(err, nats.ErrNoResponders):
		return ErrNoResponders
	case errors.Is(err, nats.ErrMaxPayload):
		return ErrOversized
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return ErrDisconnected
	}
	return ErrLinkLost // some of the request may have left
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
