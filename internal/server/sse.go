package server

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

// getSSE opens a stream, of a new session or of one that the client resumes.
func (s *Server) getSSE(r *request) *outcome.Refusal {
	if refused := mcp.CountRequests(r.caller.Grant, 1); refused != nil {
		return refused
	}
	setStreamHeaders(r.w.Header())
	if r.Method == http.MethodHead {
		r.writeHeader(http.StatusOK)
		return nil
	}
	if refused := r.conn.markActive(); refused != nil {
		return refused
	}
	st, err := newStream(r)
	if err != nil {
		r.conn.markIdle()
		return &outcome.Refusal{Reason: outcome.InternalFault, Detail: "the connection could not become a stream"}
	}
	s.sessions.open(st, r.caller, s.clientOf(r), r.Header.Get("Last-Event-ID"), s.endpoint(r))
	s.sessions.flush(st)
	return nil
}

// endpoint is where the client is to post, but for the session's id. It is relative, and
// built from nothing that a proxy may have rewritten.
func (s *Server) endpoint(r *request) string {
	base := s.PathPrefix
	if r.atRoot { // the proxy passes on only what is under PUBLIC_URL
		base += s.RootRoute
	}
	if r.secret != "" {
		base += "/k/" + url.PathEscape(r.secret)
	}
	return base + "/messages?sessionId="
}

// postMessage takes a message for a session. Its answer goes to the stream, and the 202
// does not wait for it.
func (s *Server) postMessage(r *request) *outcome.Refusal {
	id := sessionID(r.URL.RawQuery)
	if id == "" {
		return &outcome.Refusal{Reason: outcome.MissingSession}
	}
	// Another caller's session is refused just as one that does not exist.
	session, owner := s.sessions.find(id, r.caller.Name)
	isHere := session != nil && owner.Credential == r.caller.Credential
	peer := mcp.Peer{Transport: mcp.SSE}
	if isHere {
		peer.Session = &session.protocol
	}
	// A message for another replica is parsed too, since only this one can check the credential's scopes.
	batch, refused := r.parse(peer)
	switch {
	case refused != nil:
	case isHere:
		refused = s.start(session, batch)
	default:
		refused = s.forward(r, id, batch.Trace)
	}
	if refused == nil {
		r.writeHeader(http.StatusAccepted)
	}
	return refused
}

// sessionID is "" unless the query has exactly one. Ids hold nothing that a URL escapes.
func sessionID(query string) string {
	parts := strings.Split("&"+query, "&sessionId=")
	if len(parts) != 2 {
		return ""
	}
	id, _, _ := strings.Cut(parts[1], "&")
	return id
}

// start handles a batch in the background, if the session's stream can take the answer.
func (s *Server) start(session *session, batch *mcp.Batch) *outcome.Refusal {
	if refused := s.inFlight.begin(batch.Grant, batch.Len()); refused != nil {
		return refused
	}
	unanswered := session.unanswered.Add(1)
	done := func() {
		session.unanswered.Add(-1)
		s.inFlight.end(batch.Grant, batch.Len())
	}
	if int(unanswered) > batch.Grant.Meter.Limits().Calls+mcp.MaxUnread {
		done()
		return &outcome.Refusal{Reason: outcome.StreamBacklog, RetryAfter: time.Second}
	}
	s.MCP.Start(s.inFlight.ctx, batch, func(message mcp.Outgoing) { s.sessions.send(session, message) }, done)
	return nil
}
