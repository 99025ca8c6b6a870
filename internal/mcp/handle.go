package mcp

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools"
)

// Handle runs the requests of a batch side by side, and returns their response. It has
// no Text if there is nothing to say. notify may be called from several goroutines.
func (s *Server) Handle(b *Batch, notify func(Outgoing)) Outgoing {
	if !b.isArray {
		return s.answer(b, b.requests[0], notify)
	}
	responses := make([]Outgoing, b.Len())
	var running sync.WaitGroup
	for i, r := range b.requests {
		running.Go(func() { responses[i] = s.answer(b, r, notify) })
	}
	running.Wait()
	// If the HTTP request was cancelled, a part of its answer must not pass for the whole.
	if b.peer.Session == nil && b.Tools() != 0 && cancelled(b.ctx) {
		return Outgoing{}
	}
	return joinResponses(responses)
}

func joinResponses(responses []Outgoing) (joined Outgoing) {
	var texts [][]byte
	for _, response := range responses {
		if response.Text != nil {
			texts = append(texts, response.Text)
		}
		joined.Deliveries = append(joined.Deliveries, response.Deliveries...)
	}
	if texts != nil {
		joined.Text = slices.Concat([]byte("["), bytes.Join(texts, []byte(",")), []byte("]"))
	}
	return joined
}

func (s *Server) answer(b *Batch, r *request, notify func(Outgoing)) (response Outgoing) {
	if !r.needsResponse() {
		return Outgoing{}
	}
	defer func() {
		if cause := recover(); cause != nil {
			s.Monitor.Panicked("request", cause)
			response = Outgoing{Text: encodeError(r.id, &outcome.Refusal{Reason: outcome.InternalFault})}
		}
	}()

	b.startTimeout(r)
	defer r.cancel()
	peer := &b.peer
	refused := r.refused
	if refused == nil {
		response, refused = s.dispatch(peer, r, notify)
	}
	if refused != nil {
		s.Monitor.Refused(monitor.Event{
			Reason: refused.Reason, Caller: peer.Grant.Name, Transport: peer.Transport, Detail: r.summary(),
			Routine: refused.Reason == outcome.UnknownMethod, // many clients ask every server for methods that it lacks
		})
		// The model reads a tool's result, and may never see a protocol error.
		if refused.Reason == outcome.OverRate && r.tool != nil {
			return Outgoing{Text: s.encodeToolResult(r, tools.RateLimited(refused.RetryAfter))}
		}
		return Outgoing{Text: encodeError(r.id, refused)}
	}
	// MCP forbids a response to a call that the client has cancelled.
	if r.tool != nil && cancelled(r.ctx) {
		return Outgoing{}
	}
	return response
}

// startTimeout gives a request the context in which it runs, unless its session has done so.
func (b *Batch) startTimeout(r *request) {
	if r.ctx == nil {
		r.ctx, r.cancel = context.WithTimeout(b.ctx, b.peer.Grant.Meter.Limits().Timeout)
	}
}

// cancelled is false after a timeout and at shutdown, which end the context with another cause.
func cancelled(ctx context.Context) bool {
	return ctx.Err() != nil && errors.Is(context.Cause(ctx), context.Canceled)
}

// summary says for the log what was asked for. It holds no argument.
func (r *request) summary() string {
	if r.method == "tools/call" {
		return r.method + " " + monitor.Shorten(stringOf(r.params.Name))
	}
	return monitor.Shorten(r.method)
}
