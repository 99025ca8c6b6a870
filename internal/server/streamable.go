package server

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

// postMCP is Streamable HTTP. It issues no session id, and ignores one that is sent.
func (s *Server) postMCP(r *request) *outcome.Refusal {
	body, refused := s.readBody(r)
	if refused != nil {
		return refused
	}
	if refused := r.conn.markActive(); refused != nil {
		return refused
	}
	defer r.conn.markIdle()

	headers := mcp.Headers{Revision: r.Header["Mcp-Protocol-Version"], Method: r.Header["Mcp-Method"], Name: r.Header["Mcp-Name"]}
	batch, refused := r.parse(r.Context(), body, mcp.Peer{Transport: mcp.Streamable, Headers: headers})
	if refused != nil {
		return refused
	}
	if !batch.NeedsResponse() {
		r.writeHeader(http.StatusAccepted)
		return nil
	}
	others := batch.Len() - 1 // the request itself counts as one message
	if refused := s.inFlight.begin(r.caller.Grant, others); refused != nil {
		return refused
	}
	defer s.inFlight.end(r.caller.Grant, others)

	takesJSON, takesStream := accepts(r.Header["Accept"])
	prefersStream := !takesJSON || batch.Notifies()
	out := &responder{request: r, streams: takesStream && prefersStream}
	out.respond(s.MCP.Handle(batch, out.notify))
	return nil
}

// accepts reads Accept. A stream must be named; whoever names neither type gets JSON.
func accepts(lines []string) (takesJSON, takesStream bool) {
	refusesJSON := false
	for entry := range strings.SplitSeq(strings.ToLower(strings.Join(lines, ",")), ",") {
		media, params, _ := strings.Cut(entry, ";")
		wanted := true
		if _, quality, rated := strings.Cut(params, "q="); rated {
			q, err := strconv.ParseFloat(strings.TrimSpace(quality), 64)
			wanted = err != nil || q > 0
		}
		switch strings.TrimSpace(media) {
		case jsonType:
			takesJSON = wanted
			refusesJSON = !wanted
		case "*/*", "application/*":
			takesJSON = takesJSON || wanted
		case eventStreamType, "text/*":
			takesStream = wanted
		}
	}
	return takesJSON && !refusesJSON, takesStream
}

// A responder writes the answer to one POST /mcp, as JSON or as a stream of events.
type responder struct {
	*request
	streams bool
	mu      sync.Mutex // the calls of a batch report progress side by side
}

func (r *responder) notify(message mcp.Outgoing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streams {
		_ = r.write(message.Text) // a failure cancels the request's context
	}
}

func (r *responder) respond(response mcp.Outgoing) {
	if response.Text != nil {
		_ = outcome.Deliver(response.Deliveries, func() error { return r.write(response.Text) }) // nobody is left to tell of a failure
	} else if !r.answered {
		// A client that only half-closes looks like one that has hung up, but it still reads.
		const remedy = "Keep the connection open in both directions until the answer. Closing it cancels the call, though a write may have happened."
		r.writeJSON(http.StatusBadRequest, encode(explanation{Reason: string(outcome.Cancelled), Remedy: remedy}))
	}
}

func (r *responder) write(text []byte) error {
	controller := http.NewResponseController(r.w)
	// The call may have outlasted the deadline that the server set for the request.
	_ = controller.SetWriteDeadline(time.Now().Add(writeTimeout))
	if !r.streams {
		r.writeJSON(http.StatusOK, text)
		return controller.Flush()
	}
	if !r.answered {
		setStreamHeaders(r.w.Header())
		r.writeHeader(http.StatusOK)
	}
	var framed bytes.Buffer
	(&event{name: "message", data: text}).writeTo(&framed)
	_, _ = framed.WriteTo(r.w) // the flush reports a failure again
	return controller.Flush()
}
