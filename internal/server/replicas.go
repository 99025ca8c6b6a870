package server

import (
	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
	"aipibridge/internal/server/relay"
)

// forward passes a message to the replica that holds its session, if there is one.
func (s *Server) forward(r *request, sessionID string, trace mcp.Trace) *outcome.Refusal {
	if s.Relay == nil {
		return &outcome.Refusal{Reason: outcome.UnknownSession}
	}
	// Not the request's context, which ends when a client half-closes.
	return s.Relay.Forward(s.inFlight.ctx, r.caller.Credential, relay.Message{
		SessionID: sessionID, Caller: r.caller.Name, Tools: r.caller.Tools, TextOnly: r.caller.TextOnly, Trace: trace, Body: r.body,
	})
}

// acceptRelayed takes a message from another replica.
func (s *Server) acceptRelayed(message relay.Message) *outcome.Refusal {
	session, owner := s.sessions.find(message.SessionID, message.Caller)
	if session == nil {
		return &outcome.Refusal{Reason: outcome.UnknownSession}
	}
	// The posting request may have had fewer tools than the one that opened the stream.
	grant := owner.Grant
	grant.Tools = message.Tools
	grant.TextOnly = message.TextOnly
	peer := mcp.Peer{Grant: grant, Transport: mcp.SSE, Session: &session.protocol, Trace: message.Trace}
	batch, refused := mcp.Parse(message.Body, peer)
	if refused != nil {
		return refused
	}
	return s.start(session, batch)
}
