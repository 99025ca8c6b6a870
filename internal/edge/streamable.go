package edge

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/trace"
)

// postStreamable is Streamable HTTP. It issues no session id, and ignores one that is sent.
func (s *Server) postStreamable(v *visit) {
	header := v.request.Header
	body, refused := s.readBody(v)
	var exchange *mcp.Exchange
	if refused == nil {
		exchange, refused = s.readExchange(v, body, mcp.Peer{
			Transport: mcp.Streamable,
			Headers:   mcp.Headers{Revision: header["Mcp-Protocol-Version"], Method: header["Mcp-Method"], Name: header["Mcp-Name"]},
		})
	}
	if refused != nil {
		s.refuse(v, refused)
		return
	}
	exchange.Begin(v.request.Context())
	if !exchange.NeedsResponse() {
		v.WriteHeader(http.StatusAccepted)
		return
	}
	response := &httpResponse{visit: v}
	if takesJSON, takesStream := accepts(header["Accept"]); takesStream && (!takesJSON || exchange.WantsProgress()) {
		response.streams = true
	}
	exchange.Finish(response)
}

// readExchange reads a body as the visit's caller.
func (s *Server) readExchange(v *visit, body []byte, peer mcp.Peer) (*mcp.Exchange, *refusal) {
	peer.Grant, peer.Trace, peer.Counted = v.caller.Grant, traceOf(v.request.Header), 1
	exchange, refused := s.MCP.Read(body, peer)
	if refused != nil {
		return nil, protocolRefusal(refused)
	}
	if challenge := v.caller.ScopeChallenge(exchange.Tools()); challenge != "" {
		return nil, scopeTooSmall(challenge)
	}
	return exchange, nil
}

func traceOf(header http.Header) trace.Context {
	if parents := header["Traceparent"]; len(parents) == 1 {
		return trace.Context{Parent: parents[0], State: strings.Join(header["Tracestate"], ",")}
	}
	return trace.Context{}
}

// accepts reads Accept. A stream must be named; whoever names neither type gets JSON.
func accepts(values []string) (takesJSON, takesStream bool) {
	refusesJSON := false
	for _, value := range values {
		for entry := range strings.SplitSeq(strings.ToLower(value), ",") {
			media, params, _ := strings.Cut(entry, ";")
			wanted := true
			if _, quality, rated := strings.Cut(params, "q="); rated {
				q, err := strconv.ParseFloat(strings.TrimSpace(quality), 64)
				wanted = err != nil || q > 0
			}
			switch strings.TrimSpace(media) {
			case jsonType:
				takesJSON, refusesJSON = wanted, !wanted
			case "*/*", "application/*":
				takesJSON = takesJSON || wanted
			case streamType, "text/*":
				takesStream = wanted
			}
		}
	}
	return takesJSON && !refusesJSON, takesStream
}

// An httpResponse is the sink of one POST /mcp.
type httpResponse struct {
	*visit
	streams bool

	mu      sync.Mutex // the calls of a batch report progress side by side
	started bool
}

func (h *httpResponse) Notify(message []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.streams {
		h.send(message)
		_ = http.NewResponseController(h.ResponseWriter).Flush() // a failure cancels the request's context
	}
}

func (h *httpResponse) Respond(message []byte, delivered func()) {
	if delivered != nil {
		delivered()
	}
	h.send(message)
}

func (h *httpResponse) send(message []byte) {
	// The call may have outlasted the deadline that the server set for the request.
	_ = http.NewResponseController(h.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
	if !h.streams {
		h.writeJSON(http.StatusOK, message)
		return
	}
	if !h.started {
		h.started = true
		h.setStreamHeaders()
	}
	_, _ = h.Write(appendEvent(nil, "message", message, ""))
}
