package edge

import (
	"net/http"

	"aipibridge/internal/outcome"
)

// health succeeds even when degraded: a restart would not bring back NATS or a disk,
// and the bridge may still be serving reads.
func (s *Server) health(r *request) *outcome.Refusal {
	status, parts := "ok", s.Recorder.DegradedParts()
	if !s.Connected() || len(parts) > 0 {
		status = "degraded"
	}
	r.writeStatus(http.StatusOK, status, parts...)
	return nil
}

// ready fails only when no call could succeed.
func (s *Server) ready(r *request) *outcome.Refusal {
	switch {
	case s.inFlight.isDraining():
		r.writeStatus(http.StatusServiceUnavailable, "draining")
	case !s.Connected():
		r.writeStatus(http.StatusServiceUnavailable, "degraded")
	default:
		r.writeStatus(http.StatusOK, "ready")
	}
	return nil
}

func (r *request) writeStatus(code int, status string, parts ...string) {
	r.w.Header().Set("Cache-Control", "no-store")
	r.writeJSON(code, encode(struct {
		Status string   `json:"status"`
		Parts  []string `json:"parts,omitempty"`
	}{status, parts}))
}

func (s *Server) metadata(r *request) *outcome.Refusal {
	document, found := s.Auth.Metadata(r.resource)
	// A client that has a secret path must not be sent off to log in.
	if !found || r.secret != "" {
		return &outcome.Refusal{Reason: outcome.NoRoute}
	}
	r.writeJSON(http.StatusOK, document)
	return nil
}
