package server

import (
	"net/http"

	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
)

// A healthReport is open to everybody, so it names no caller and quotes no file.
type healthReport struct {
	Status      string         `json:"status"`
	Parts       []monitor.Part `json:"parts,omitempty"`       // those that have failed, NATS aside
	CallersLine int            `json:"callers_line,omitzero"` // the first at fault in the callers file
}

// health succeeds even when degraded: a restart would not bring back NATS or a disk,
// and the bridge may still be serving reads.
func (s *Server) health(r *request) *outcome.Refusal {
	report := healthReport{"ok", s.Monitor.DegradedParts(), s.Auth.MistakeLine()}
	if !s.Connected() || len(report.Parts) > 0 {
		report.Status = "degraded"
	}
	s.Tunnel.prove(r)
	r.writeHealth(http.StatusOK, report)
	return nil
}

// ready fails only when no call could succeed.
func (s *Server) ready(r *request) *outcome.Refusal {
	switch {
	case s.inFlight.isDraining():
		r.writeHealth(http.StatusServiceUnavailable, healthReport{Status: "draining"})
	case !s.Connected():
		r.writeHealth(http.StatusServiceUnavailable, healthReport{Status: "degraded"})
	default:
		r.writeHealth(http.StatusOK, healthReport{Status: "ready"})
	}
	return nil
}

func (r *request) writeHealth(code int, report healthReport) {
	r.w.Header().Set("Cache-Control", "no-store")
	r.writeJSON(code, encode(report))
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
