package mcp

import (
	"bytes"
	"context"
	"slices"
	"sync"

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
	if wait := peer.Grant.Quota.TakeRequests(max(1, len(e.requests))); wait > 0 {
		if peer.Transport != Stdio || refused != nil {
			return nil, OverRate(wait)
		}
		// A pipe has no 429, so each request is answered with the news.
		for i := range e.requests {
			if e.requests[i].isRequest() {
				e.requests[i].refused = OverRate(wait)
			}
		}
	}
	if refused != nil {
		return nil, refused
	}
	return e, nil
}

func (e *Exchange) read(body []byte) *Refusal {
	texts, batch, refused := split(body)
	if refused != nil {
		return refused
	}
	e.batch, e.requests = batch, make([]request, len(texts))
	for i, text := range texts {
		r := &e.requests[i]
		r.exchange = e
		r.refused = r.read(text)
		if r.refused == nil || r.refused.Code == codeInvalidParams {
			if r.revision, refused = e.peer.revisionOf(&r.message); refused != nil {
				refused.ID = r.ID
				return refused
			}
		}
		switch {
		case batch && (r.revision > revisionAssumed || r.Method == "initialize"):
			return refuse(codeInvalidRequest, "bad_batch", "Send one message at a time: only "+revisionAssumed+" has batches, and never of initialize.")
		case r.refused == nil, batch:
		case r.refused.Code != codeInvalidParams || r.revision == revisionStateless:
			r.refused.ID = r.ID
			return r.refused
		}
		if r.refused == nil && r.isRequest() && r.Method == "tools/call" {
			r.tool = tools.Find(r.Params.Name)
		}
	}
	return nil
}

// Tools are those that the exchange calls, granted or not.
func (e *Exchange) Tools() (called tools.Set) {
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
	if !e.batch {
		r := &e.requests[0]
		r.wire = spareWires.Get().(*wire)
		defer spareWires.Put(r.wire)
		if r.answer(sink) {
			sink.Respond(r.wire.Bytes(), r.delivered)
		}
		return
	}

	responses := make([][]byte, len(e.requests))
	var running sync.WaitGroup
	for i := range e.requests {
		running.Go(func() {
			r := &e.requests[i]
			if r.wire = new(wire); r.answer(sink) {
				responses[i] = r.wire.Bytes()
			} else {
				r.delivered = nil
			}
		})
	}
	running.Wait()
	if responses = slices.DeleteFunc(responses, func(response []byte) bool { return response == nil }); len(responses) > 0 {
		sink.Respond(slices.Concat([]byte("["), bytes.Join(responses, []byte(",")), []byte("]")), e.delivered)
	}
}

func (e *Exchange) delivered() {
	for i := range e.requests {
		if delivered := e.requests[i].delivered; delivered != nil {
			delivered()
		}
	}
}
