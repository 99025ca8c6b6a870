package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools"
)

// Handle runs the requests of a batch until ctx ends, and returns their response. It has
// no Text if there is nothing to say. notify may be called from several goroutines.
func (s *Server) Handle(ctx context.Context, b *Batch, notify func(Outgoing)) Outgoing {
	b.begin(ctx, notify)
	response := s.answerAll(b)
	// Cancelled calls have no response, and what is left must not pass for the whole.
	if b.isArray && b.Tools != 0 && cancelled(ctx) {
		return Outgoing{}
	}
	return response
}

// begin starts the timeout of each request.
func (b *Batch) begin(ctx context.Context, notify func(Outgoing)) {
	for _, r := range b.requests {
		r.notify = notify
		r.ctx, r.cancel = context.WithTimeout(ctx, b.Grant.Meter.Limits().Timeout)
	}
}

// answerAll runs the requests side by side.
func (s *Server) answerAll(b *Batch) (joined Outgoing) {
	if !b.isArray {
		return s.answer(b.requests[0])
	}
	responses := make([]Outgoing, b.Len())
	var running sync.WaitGroup
	for i, r := range b.requests {
		running.Go(func() { responses[i] = s.answer(r) })
	}
	running.Wait()

	var texts [][]byte
	for _, response := range responses {
		if response.Text != nil {
			texts = append(texts, response.Text)
		}
		joined.Deliveries = append(joined.Deliveries, response.Deliveries...)
	}
	if texts != nil {
		joined.Text = fmt.Appendf(nil, "[%s]", bytes.Join(texts, []byte(",")))
	}
	return joined
}

func (s *Server) answer(r *request) (response Outgoing) {
	defer r.cancel()
	if !r.needsResponse() {
		return Outgoing{}
	}
	defer func() {
		if cause := recover(); cause != nil {
			s.Monitor.Panicked("request", cause)
			response = Outgoing{Text: encodeError(r.id, &outcome.Refusal{Reason: outcome.InternalFault})}
		}
	}()

	refused := r.refused
	if refused == nil {
		response, refused = s.dispatch(r)
	}
	if refused == nil {
		return response
	}
	s.Monitor.Refused(monitor.Event{
		Reason: refused.Reason, Caller: r.Grant.Name, Transport: r.Transport, Detail: r.summary(),
		Routine: refused.Reason == outcome.UnknownMethod, // many clients ask every server for methods that it lacks
	})
	// The model reads a tool's result, and may never see a protocol error.
	if refused.Reason == outcome.OverRate && r.tool != nil {
		return Outgoing{Text: s.encodeToolResult(r, tools.RateLimited(refused.RetryAfter))}
	}
	return Outgoing{Text: encodeError(r.id, refused)}
}

// cancelled is false after a timeout and at shutdown, which end the context with another cause.
func cancelled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), context.Canceled) }

// summary says for the log what was asked for. It holds no argument.
func (r *request) summary() string {
	if r.method == "tools/call" {
		return r.method + " " + monitor.Shorten(stringOf(r.params.Name))
	}
	return monitor.Shorten(r.method)
}
