package mcp

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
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
func (s *Server) Read(body []byte, peer Peer) (*Exchange, *outcome.Refusal) {
	e := &Exchange{server: s, peer: peer}
	refused, messages := e.read(body), 1
	if refused == nil {
		messages = len(e.requests)
	}
	overRate := CountRequests(peer.Grant, messages)
	switch {
	case overRate != nil && peer.Transport != Stdio:
		return nil, overRate
	case refused != nil:
		return nil, refused
	case overRate != nil:
		// A pipe has no 429, so each request is answered with the news.
		for i := range e.requests {
			if e.requests[i].isRequest() {
				e.requests[i].refused = overRate
			}
		}
	}
	return e, nil
}

// CountRequests is the one place where a caller's rate is spent. Each message costs
// one request, and so does opening a stream.
func CountRequests(grant access.Grant, n int) *outcome.Refusal {
	wait := grant.Meter.TakeRequests(n)
	if wait == 0 {
		return nil
	}
	refused := refuse(outcome.OverRate, "Wait %v, and send fewer requests. Each message of a batch counts (RATE_LIMIT).", wait)
	refused.RetryAfter = wait
	return refused
}

// read returns what refuses the whole body. A fault in one element of a batch, or
// in the params of a revision that has no status for it, is that request's answer.
func (e *Exchange) read(body []byte) *outcome.Refusal {
	texts, batch, refused := split(body)
	if refused == nil && batch {
		// No wait would let a batch through that is larger than the burst.
		if burst := e.peer.Grant.Meter.RequestBurst(); len(texts) > burst {
			refused = refuse(outcome.BadBatch, "Send at most %d messages in a batch (RATE_LIMIT).", burst)
		}
	}
	if refused != nil {
		return withResponse(refused, nil, "")
	}
	e.batch, e.requests = batch, make([]request, len(texts))
	for i, text := range texts {
		r := &e.requests[i]
		r.exchange, r.refused = e, r.read(text)
		r.revision, refused = e.peer.revisionOf(&r.message)
		switch {
		case batch && (r.revision > revisionAssumed || r.Method == "initialize"):
			refused = refuse(outcome.BadBatch, "Send one message at a time: revisions after %s have no batches, and initialize is never in one.", revisionAssumed)
		case !batch && r.refused != nil && (r.refused.Reason != outcome.InvalidParams || r.revision == revisionStateless):
			refused = r.refused
		case r.refused == nil && r.isRequest() && r.Method == "tools/call":
			r.tool = tools.Find(r.Params.Name)
		}
		if refused != nil {
			if batch {
				r.ID = nil
			}
			return withResponse(refused, r.ID, e.peer.askedRevision(&r.message))
		}
	}
	return nil
}

// Len is the number of messages.
func (e *Exchange) Len() int { return len(e.requests) }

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

// Finish runs the requests side by side and sends their responses. A call that its
// client has cancelled gets none.
func (e *Exchange) Finish(sink Sink) {
	if e.batch {
		e.finishBatch(sink)
		return
	}
	r := &e.requests[0]
	r.out = spareEncoders.Get().(*encoder)
	defer spareEncoders.Put(r.out)
	if r.answer(sink) {
		sink.Respond(r.out.Bytes(), r.delivered)
	}
}

func (e *Exchange) finishBatch(sink Sink) {
	answered := make([]bool, len(e.requests))
	var running sync.WaitGroup
	for i := range e.requests {
		e.requests[i].out = new(encoder)
		running.Go(func() { answered[i] = e.requests[i].answer(sink) })
	}
	running.Wait()

	var responses [][]byte
	var callbacks []func() // a stream keeps these for a while, so they must not hold the exchange
	for i := range e.requests {
		switch r := &e.requests[i]; {
		case answered[i]:
			responses = append(responses, r.out.Bytes())
			if r.delivered != nil {
				callbacks = append(callbacks, r.delivered)
			}
		case r.needsResponse() && e.peer.Session == nil:
			return // the HTTP request was cancelled, and part of its answer must not pass for the whole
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
