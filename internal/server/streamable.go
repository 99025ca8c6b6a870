package server

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

// postMCP is Streamable HTTP. It issues no session id, and ignores one that is sent.
func (s *Server) postMCP(r *request) *outcome.Refusal {
	batch, refused := r.parse(mcp.Peer{Transport: mcp.Streamable, Header: r.Header})
	if refused != nil {
		return refused
	}
	if !batch.NeedsResponse {
		r.writeHeader(http.StatusAccepted)
		return nil
	}
	others := batch.Len() - 1 // the request itself counts as one message
	if refused := s.inFlight.begin(r.caller.Grant, others); refused != nil {
		return refused
	}
	defer s.inFlight.end(r.caller.Grant, others)

	// A stream must be named, so whoever names neither type gets JSON.
	prefersStream := batch.Notifies || !r.accepts(jsonType, "application/*", "*/*")
	out := &responder{request: r, streams: prefersStream && r.accepts(eventStreamType, "text/*")}
	response := s.MCP.Handle(r.Context(), batch, out.notify)
	if response.Text != nil {
		_ = outcome.Deliver(response.Deliveries, func() error { return out.write(response.Text) }) // nobody is left to tell of a failure
	} else if !r.answered {
		// A client that only half-closes looks like one that has hung up, but it still reads.
		const remedy = "Keep the connection open in both directions until the answer. Closing it cancels the call, though a write may have happened."
		r.writeJSON(http.StatusBadRequest, encode(explanation{Reason: string(outcome.Cancelled), Remedy: remedy}))
	}
	return nil
}

// accepts goes by the first of these media ranges that Accept names. A quality of zero refuses it.
func (r *request) accepts(ranges ...string) bool {
	accept := strings.ToLower(strings.Join(r.Header["Accept"], ","))
	for _, wanted := range ranges {
		for entry := range strings.SplitSeq(accept, ",") {
			if media, params, _ := strings.Cut(entry, ";"); strings.TrimSpace(media) == wanted {
				_, quality, rated := strings.Cut(params, "q=")
				return !rated || strings.ContainsAny(quality, "123456789")
			}
		}
	}
	return false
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
	fmt.Fprintf(r.w, "event: message\ndata: %s\n\n", text) // the flush reports a failure again
	return controller.Flush()
}
