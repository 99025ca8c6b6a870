package edge

import (
	"net/http"
	"net/url"

	"aipibridge/internal/access"
	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
	"aipibridge/internal/relay"
	"aipibridge/internal/sse"
)

// openStream is GET /sse.
func (s *Server) openStream(r *request) *outcome.Refusal {
	if refused := mcp.CountRequests(r.caller.Grant, 1); refused != nil {
		return refused
	}
	if r.Method == http.MethodHead {
		sse.SetHeaders(r.w.Header())
		r.writeHeader(http.StatusOK)
		return nil
	}
	if refused := r.conn.markActive(); refused != nil {
		return refused
	}
	caller := sse.Caller{Grant: r.caller.Grant, Credential: r.caller.Credential, Live: r.caller.Live}
	r.answered = true
	if err := s.sessions.Open(r.w, r.Request, caller, r.client, s.endpoint(r)); err != nil {
		return &outcome.Refusal{Reason: outcome.InternalFault, Detail: "the connection could not become a stream"}
	}
	r.hijacked = true
	return nil
}

// endpoint lacks only the session's id. It is relative, and built from nothing that a
// proxy may have rewritten.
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

// postMessage is POST /messages. Its answer goes to the stream, and the 202 does not wait for it.
func (s *Server) postMessage(r *request) *outcome.Refusal {
	ids := r.URL.Query()["sessionId"]
	if len(ids) != 1 || ids[0] == "" {
		return &outcome.Refusal{Reason: outcome.MissingSession}
	}
	body, refused := s.readBody(r)
	if refused != nil {
		return refused
	}
	var exchange *mcp.Exchange
	if session, opener := s.sessions.Find(ids[0]); session == nil || opener.Credential != r.caller.Credential {
		refused = s.forward(r, ids[0], body)
	} else if exchange, refused = s.readExchange(r, body, mcp.Peer{Transport: mcp.SSE, Session: &session.Protocol}); refused == nil {
		refused = s.start(session, exchange, body, r.caller.Grant)
	}
	if refused == nil {
		r.writeHeader(http.StatusAccepted)
	}
	return refused
}

// forward takes a message for a session that this replica does not hold for this
// credential. Another caller's session is refused just as one that does not exist.
func (s *Server) forward(r *request, sessionID string, body []byte) *outcome.Refusal {
	holder, found := "", false
	if s.Relay != nil {
		holder, found = s.Relay.Holder(sessionID, r.caller.Credential)
	}
	if !found {
		return &outcome.Refusal{Reason: outcome.UnknownSession}
	}
	if _, refused := s.readExchange(r, body, mcp.Peer{Transport: mcp.SSE, Session: new(mcp.Session)}); refused != nil {
		return refused
	}
	message := relay.Message{SessionID: sessionID, Caller: r.caller.Name, Tools: r.caller.Tools, TextOnly: r.caller.TextOnly, Body: body}
	if given := traceOf(r.Header); given.Valid() {
		message.Trace = given
	}
	// Not the request's context, which ends when a client half-closes.
	return s.Relay.Forward(s.inFlight.ctx, holder, message)
}

// acceptRelayed takes a message from another replica. The tools are those of the posting
// request, which may be fewer than when the stream was opened.
func (s *Server) acceptRelayed(message relay.Message) *outcome.Refusal {
	session, opener := s.sessions.Find(message.SessionID)
	if session == nil || opener.Name != message.Caller {
		return &outcome.Refusal{Reason: outcome.UnknownSession}
	}
	grant := opener.Grant
	grant.Tools, grant.TextOnly = message.Tools, message.TextOnly
	exchange, refused := s.MCP.Read(message.Body, mcp.Peer{
		Grant: grant, Transport: mcp.SSE, Session: &session.Protocol, Trace: message.Trace,
	})
	if refused != nil {
		return refused
	}
	return s.start(session, exchange, message.Body, grant)
}

// start runs an exchange in the background, if its stream can take the answer. It never waits.
func (s *Server) start(session *sse.Session, exchange *mcp.Exchange, body []byte, grant access.Grant) *outcome.Refusal {
	caller, size := grant.Name, sizeOf(exchange, body, grant)
	if refused := s.inFlight.begin(caller, size); refused != nil {
		return refused
	}
	if refused := session.Reserve(); refused != nil {
		s.inFlight.end(caller, size)
		return refused
	}
	exchange.Begin(s.inFlight.ctx)
	s.workers.run(func() {
		defer func() {
			session.Release()
			s.inFlight.end(caller, size)
			if cause := recover(); cause != nil {
				s.Recorder.Panicked("request", cause, "caller", caller)
			}
		}()
		exchange.Finish(session)
	})
	return nil
}
