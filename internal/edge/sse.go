package edge

import (
	"crypto/rand"
	"net/http"
	"net/url"

	"aipibridge/internal/mcp"
)

const streamType = "text/event-stream"

func (v *visit) setStreamHeaders() {
	v.Header().Set("Content-Type", streamType)
	// Both keep proxies from holding events back.
	v.Header().Set("Cache-Control", "no-cache, no-transform")
	v.Header().Set("X-Accel-Buffering", "no")
}

// appendEvent frames data, which is one line. The id comes last because some
// clients expect the data to follow the event's name.
func appendEvent(to []byte, name string, data []byte, id string) []byte {
	to = append(append(to, "event: "...), name...)
	to = append(append(to, "\ndata: "...), data...)
	if id != "" {
		to = append(append(to, "\nid: "...), id...)
	}
	return append(to, "\n\n"...)
}

// openStream is GET /sse. It takes the connection over and returns, so that
// net/http frees its buffers: that is most of an idle stream's memory.
func (s *Server) openStream(v *visit) {
	v.guest.serve()
	v.setStreamHeaders()
	if v.request.Method == http.MethodHead {
		return
	}
	session, seen := s.sessions.resume(v.request.Header.Get("Last-Event-ID"), v.caller)
	s.Recorder.StreamRequested(v.caller.Name, v.client, session != nil)
	if session == nil {
		session = s.sessions.create(s.newSessionID(v), v.caller)
	}
	session.attach(v.caller, seen, func(eventID string) *stream {
		control := http.NewResponseController(v.ResponseWriter)
		_, _ = v.Write(appendEvent(nil, "endpoint", s.endpoint(v, session.id), eventID))
		if control.Flush() != nil {
			return nil
		}
		conn, _, err := control.Hijack()
		if v.hijacked = err == nil; !v.hijacked {
			return nil
		}
		return &stream{conn: conn, chunked: v.request.ProtoAtLeast(1, 1)}
	})
}

func (s *Server) newSessionID(v *visit) string {
	if s.Relay != nil {
		return s.Relay.NewSessionID(v.caller.Credential)
	}
	return rand.Text()
}

// endpoint is relative, and built from nothing that a proxy may have rewritten.
func (s *Server) endpoint(v *visit, sessionID string) []byte {
	base := s.PathPrefix
	if v.secret != "" {
		base += "/k/" + url.PathEscape(v.secret)
	}
	return []byte(base + "/messages?sessionId=" + sessionID)
}

// postMessage is POST /messages. Its answer goes to the stream, and the 202 does not wait for it.
func (s *Server) postMessage(v *visit) {
	if refused := s.acceptMessage(v); refused != nil {
		s.refuse(v, refused)
	} else {
		v.WriteHeader(http.StatusAccepted)
	}
}

func (s *Server) acceptMessage(v *visit) *refusal {
	ids := v.request.URL.Query()["sessionId"]
	if len(ids) != 1 || ids[0] == "" {
		return &noSessionID
	}
	body, refused := s.readBody(v)
	if refused != nil {
		return refused
	}
	session := s.sessions.find(ids[0])
	if session == nil || session.credential != v.caller.Credential {
		return s.forward(v, ids[0], body)
	}
	exchange, refused := s.readExchange(v, body, mcp.Peer{Transport: mcp.SSE, Session: &session.protocol})
	if refused != nil {
		return refused
	}
	return s.start(session, exchange)
}

// start runs an exchange in the background, if its stream can take the answer.
func (s *Server) start(session *session, exchange *mcp.Exchange) *refusal {
	if refused := session.reserve(); refused != nil {
		return refused
	}
	exchange.Begin(s.work.ctx)
	if !exchange.NeedsResponse() {
		session.release()
		return nil
	}
	s.work.spawn(func() {
		defer session.release()
		exchange.Finish(session)
	})
	return nil
}
