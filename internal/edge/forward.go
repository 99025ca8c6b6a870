package edge

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/mcp"
	"aipibridge/internal/relay"
	"aipibridge/internal/trace"
)

// A forwarded message was posted to one replica for a stream on another. The first
// has checked the credential against the session id, so none travels with it.
type forwarded struct {
	SessionID string
	Caller    string
	Tools     access.Set
	Trace     trace.Context
	Body      []byte
}

// forward takes a message for a session that this replica does not hold.
func (s *Server) forward(v *visit, sessionID string, body []byte) *refusal {
	var holder string
	var found bool
	if s.Relay != nil {
		holder, found = s.Relay.Holder(sessionID, v.caller.Credential)
	}
	if !found {
		return &noSession
	}
	if _, refused := s.readExchange(v, body, mcp.Peer{Transport: mcp.SSE, Session: new(mcp.Session)}); refused != nil {
		return refused
	}
	message := forwarded{SessionID: sessionID, Caller: v.caller.Name, Tools: v.caller.Tools, Body: body}
	if given := traceOf(v.request.Header); given.Valid() {
		message.Trace = given
	}
	answer, err := s.Relay.Forward(v.request.Context(), holder, encode(message))
	var refused *refusal
	switch {
	case errors.Is(err, relay.ErrNoReplica):
		return &noSession
	case errors.Is(err, relay.ErrNotSent):
		return &refusal{Status: http.StatusServiceUnavailable, Reason: "relay_unavailable", Detail: err.Error(), RetryAfter: 1,
			Remedy: "The replica that holds this stream cannot be reached, and nothing was done. Try again."}
	case err != nil || json.Unmarshal(answer, &refused) != nil:
		return &refusal{Status: http.StatusBadGateway, Reason: "relay_unconfirmed",
			Remedy: "The message may have been accepted. If no answer comes on the stream, open a new one and send it again."}
	}
	return refused
}

func (s *Server) receiveRelayed(text []byte) (answer []byte) {
	var message forwarded
	if json.Unmarshal(text, &message) != nil {
		return encode(&noSession)
	}
	return encode(s.acceptRelayed(&message))
}

func (s *Server) acceptRelayed(message *forwarded) *refusal {
	if !s.work.begin() {
		return &draining
	}
	defer s.work.end()
	session := s.sessions.find(message.SessionID)
	if session == nil || session.owner.name != message.Caller {
		return &noSession
	}
	grant := access.Grant{Name: message.Caller, Tools: message.Tools, Meter: session.caller.Load().Meter}
	exchange, refused := s.MCP.Read(message.Body, mcp.Peer{Grant: grant, Transport: mcp.SSE, Session: &session.protocol, Trace: message.Trace})
	if refused != nil {
		return protocolRefusal(refused)
	}
	return s.start(session, exchange)
}

func encode(plainStruct any) []byte {
	text, err := json.Marshal(plainStruct, lenientText)
	if err != nil {
		panic(err)
	}
	return text
}

var lenientText = jsontext.AllowInvalidUTF8(true)
