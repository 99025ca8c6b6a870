package natsclient

import (
	"context"
	"errors"
	"runtime"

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
	// Patient keeps listening when the link breaks: the reply may come on the next one.
	Patient bool
}

// Request sends r once, and waits for the responder's reply until ctx ends.
func (c *Client) Request(ctx context.Context, r Request) ([]byte, *Failure) {
	l := c.link.Load()
	switch {
	case ctx.Err() != nil:
		return nil, ErrTooLate
	case l == nil:
		return nil, ErrDisconnected
	}
	w, first := c.waiting.enter(c.inbox, l, r)
	if w == nil {
		return nil, ErrDisconnected
	}
	if first {
		runtime.Gosched() // the calls that can run now join this one, and share its system call
		for _, ready := range c.waiting.takeUnsent(l) {
			c.publish(ready)
		}
	}
	select {
	case end := <-w.ended:
		return end.reply, end.failure
	case <-ctx.Done():
		c.waiting.abandon(w)
		return nil, ErrNoReply
	}
}

func (c *Client) publish(w *waiter) {
	switch err := w.link.conn.PublishMsg(&nats.Msg{Subject: w.Subject, Reply: w.replyTo, Header: w.Header, Data: w.Body}); {
	case errors.Is(err, nats.ErrConnectionClosed):
		c.waiting.answer(w.replyTo, ending{failure: ErrDisconnected})
	case errors.Is(err, nats.ErrMaxPayload):
		c.recorder.NATSError("oversized", "a request to "+w.Subject+" is over the broker's max_payload")
		c.waiting.answer(w.replyTo, ending{failure: ErrOversized})
	case err != nil:
		w.link.cut(err) // a write to the socket failed, after sending who knows how much
	}
}
