package mcp

import (
	"context"
	"slices"
	"sync"
)

// A Session is the little that a stream or a pipe remembers. Nothing depends on a
// handshake, since clients reconnect without one. The zero value is ready.
type Session struct {
	mu       sync.Mutex
	revision string
	calls    []*request // those that are running
}

// Start is Handle for a peer that has a session. It returns at once, passes every message
// for the peer to send, and then calls done.
func (s *Server) Start(ctx context.Context, b *Batch, send func(Outgoing), done func()) {
	b.begin(ctx, send)
	b.Session.accept(b)
	go func() {
		defer s.recoverPanic()
		defer done()
		growStack()
		response := s.answerAll(b)
		b.Session.forgetEnded()
		if response.Text != nil {
			send(response)
		}
	}()
}

func (s *Server) recoverPanic() {
	if cause := recover(); cause != nil {
		s.Monitor.Panicked("request", cause)
	}
}

// accept does, in the order of arrival, what the peer's next message may rely on.
func (s *Session) accept(b *Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range b.requests {
		switch {
		case r.refused != nil:
		case r.method == "initialize" && r.id != nil:
			s.revision = r.revision
		case r.tool != nil:
			s.calls = append(s.calls, r)
		case r.method == "notifications/cancelled":
			// Only within a session: without one, a client's id could name another's call.
			for _, call := range s.calls {
				if sameID(call.id, r.params.RequestID) {
					call.cancel()
				}
			}
		}
	}
}

func (s *Session) forgetEnded() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = slices.DeleteFunc(s.calls, func(call *request) bool { return call.ctx.Err() != nil })
}

// Running is the number of the session's tool calls that are running.
func (s *Session) Running() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.calls)
}

func (s *Session) agreedRevision() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision
}
