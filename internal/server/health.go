package server

import (
	"net/http"

	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
)

// health succeeds even when degraded: a restart would not bring back NATS or a disk,
// and the bridge may still be serving reads.
func (s *Server) health(r *request) *outcome.Refusal {
	report := monitor.Health{Status: "ok", Parts: s.Monitor.DegradedParts(), CallersLine: s.Auth.MistakeLine()}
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
		r.writeHealth(http.StatusServiceUnavailable, monitor.Health{Status: "draining"})
	case !s.Connected():
		r.writeHealth(http.StatusServiceUnavailable, monitor.Health{Status: "degraded"})
	default:
		r.writeHealth(http.StatusOK, monitor.Health{Status: "ready"})
	}
	return nil
}

func (r *request) writeHealth(code int, report monitor.Health) {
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
