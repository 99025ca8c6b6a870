package mcp

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"aipibridge/internal/access"
	"aipibridge/internal/tools"
)

// An Exchange is one body, a message or a batch, from reading it to answering it.
type Exchange struct {
	server   *Server
	peer     Peer
	batch    bool
	requests []request
}

// Read checks a body and counts it against the caller's rate. Nothing else happens until Begin.
func (s *Server) Read(body []byte, peer Peer) (*Exchange, *Refusal) {
	e := &Exchange{server: s, peer: peer}
	refused := e.read(body)
	wait := peer.Grant.Meter.TakeRequests(max(1, len(e.requests)) - peer.Counted)
	switch {
	case wait > 0 && peer.Transport != Stdio:
		return nil, OverRate(wait)
	case refused != nil:
		return nil, refused
	case wait > 0:
		// A pipe has no 429, so each request is answered with the news.
		for i := range e.requests {
			if e.requests[i].isRequest() {
				e.requests[i].refused = OverRate(wait)
			}
		}
	}
	return e, nil
}

// read returns what refuses the whole body. A fault in one element of a batch, or
// in the params of a revision that has no status for it, is that request's answer.
func (e *Exchange) read(body []byte) *Refusal {
	texts, batch, refused := split(body)
	if refused != nil {
		return refused
	}
	e.batch, e.requests = batch, make([]request, len(texts))
	for i, text := range texts {
		r := &e.requests[i]
		r.exchange, r.refused = e, r.read(text)
		r.revision, refused = e.peer.revisionOf(&r.message)
		switch {
		case batch && (r.revision > revisionAssumed || r.Method == "initialize"):
			return refuse(codeInvalidRequest, "bad_batch", "Send one message at a time: revisions after "+revisionAssumed+" have no batches, and initialize is never in one.")
		case !batch && r.refused != nil && (r.refused.Code != codeInvalidParams || r.revision == revisionStateless):
			refused = r.refused
		case r.refused == nil && r.isRequest() && r.Method == "tools/call":
			r.tool = tools.Find(r.Params.Name)
		}
		if refused != nil {
			if !batch {
				refused.ID = r.ID
			}
			return refused
		}
	}
	return nil
}

// Tools are those that the exchange calls, granted or not.
func (e *Exchange) Tools() (called access.Set) {
	for i := range e.requests {
		if tool := e.requests[i].tool; tool != nil {
			called |= tool.Set
		}
	}
	return called
}

// NeedsResponse is false when the body held only notifications.
func (e *Exchange) NeedsResponse() bool { return e.has((*request).needsResponse) }

// WantsProgress reports whether a call gave a progress token.
func (e *Exchange) WantsProgress() bool { return e.has((*request).wantsProgress) }

func (e *Exchange) has(quality func(*request) bool) bool {
	for i := range e.requests {
		if quality(&e.requests[i]) {
			return true
		}
	}
	return false
}

// Begin does at once what the peer's next message may rely on: the handshake, and
// cancelling and becoming cancellable. Finish must follow.
func (e *Exchange) Begin(ctx context.Context) {
	for i := range e.requests {
		e.requests[i].begin(ctx)
	}
}

// Finish runs the requests side by side and sends their responses.
func (e *Exchange) Finish(sink Sink) {
	if e.batch {
		e.finishBatch(sink)
		return
	}
	r := &e.requests[0]
	r.wire = spareWires.Get().(*wire)
	defer spareWires.Put(r.wire)
	if r.answer(sink) {
		sink.Respond(r.wire.Bytes(), r.delivered)
	}
}

func (e *Exchange) finishBatch(sink Sink) {
	answered := make([]bool, len(e.requests))
	var running sync.WaitGroup
	for i := range e.requests {
		e.requests[i].wire = new(wire)
		running.Go(func() { answered[i] = e.requests[i].answer(sink) })
	}
	running.Wait()

	var responses [][]byte
	var callbacks []func() // a stream keeps these for a while, so they must not hold the exchange
	for i := range e.requests {
		if r := &e.requests[i]; answered[i] {
			responses = append(responses, r.wire.Bytes())
			if r.delivered != nil {
				callbacks = append(callbacks, r.delivered)
			}
		}
	}
	if len(responses) > 0 {
		sink.Respond(slices.Concat([]byte("["), bytes.Join(responses, []byte(",")), []byte("]")), func() {
			for _, delivered := range callbacks {
				delivered()
			}
		})
	}
}
