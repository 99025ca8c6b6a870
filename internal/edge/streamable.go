package edge

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sse"
	"aipibridge/internal/trace"
)

// postStreamable is Streamable HTTP. It issues no session id, and ignores one that is sent.
func (s *Server) postStreamable(r *request) *outcome.Refusal {
	body, refused := s.readBody(r)
	if refused != nil {
		return refused
	}
	exchange, refused := s.readExchange(r, body, mcp.Peer{
		Transport: mcp.Streamable,
		Headers:   mcp.Headers{Revision: r.Header["Mcp-Protocol-Version"], Method: r.Header["Mcp-Method"], Name: r.Header["Mcp-Name"]},
	})
	if refused != nil {
		return refused
	}
	size := sizeOf(exchange, body, r.caller.Grant)
	if refused := s.inFlight.begin(r.caller.Name, size); refused != nil {
		return refused
	}
	defer s.inFlight.end(r.caller.Name, size)
	exchange.Begin(r.Context())
	if !exchange.NeedsResponse() {
		r.writeHeader(http.StatusAccepted)
		return nil
	}
	takesJSON, takesStream := accepts(r.Header["Accept"])
	exchange.Finish(&responseSink{request: r, streams: takesStream && (!takesJSON || exchange.WantsProgress())})
	// A client that only half-closes looks like one that has hung up, but it still reads.
	if !r.answered {
		r.writeJSON(http.StatusBadRequest, encode(explanation{Reason: outcome.Cancelled.String(),
			Remedy: "Keep the connection open in both directions until the answer. Closing it cancels the call, though a write may have happened."}))
	}
	return nil
}

// readExchange reads a body as the request's caller.
func (s *Server) readExchange(r *request, body []byte, peer mcp.Peer) (*mcp.Exchange, *outcome.Refusal) {
	peer.Grant = r.caller.Grant
	peer.Trace = traceOf(r.Header)
	exchange, refused := s.MCP.Read(body, peer)
	if refused != nil {
		return nil, refused
	}
	// Toolbox.Run would refuse these tools too, but only a status makes a client log in again.
	if challenge := r.caller.ScopeChallenge(exchange.Tools()); challenge != "" {
		return nil, &outcome.Refusal{Reason: outcome.InsufficientScope, Challenge: challenge}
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
			case sse.MediaType, "text/*":
				takesStream = wanted
			}
		}
	}
	return takesJSON && !refusesJSON, takesStream
}

// A responseSink is the mcp.Sink of one POST /mcp.
type responseSink struct {
	*request
	streams bool
	mu      sync.Mutex // the calls of a batch report progress side by side
}

func (s *responseSink) Notify(message []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streams {
		s.send(message)
		_ = http.NewResponseController(s.w).Flush() // a failure cancels the request's context
	}
}

func (s *responseSink) Respond(message []byte, delivered func()) {
	s.send(message)
	if delivered != nil && http.NewResponseController(s.w).Flush() == nil {
		delivered()
	}
}

func (s *responseSink) send(message []byte) {
	// The call may have outlasted the deadline that the server set for the request.
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writeTimeout))
	if !s.streams {
		s.writeJSON(http.StatusOK, message)
		return
	}
	if !s.answered {
		sse.SetHeaders(s.w.Header())
		s.writeHeader(http.StatusOK)
	}
	_, _ = s.w.Write(sse.AppendEvent(nil, "message", message, "")) // the next flush reports a failure again
}
