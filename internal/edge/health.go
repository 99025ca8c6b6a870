package edge

import "net/http"

// health succeeds without NATS, since restarting the bridge would not bring that back.
func (s *Server) health(v *visit) {
	if s.Connected() {
		v.writeStatus(http.StatusOK, "ok")
	} else {
		v.writeStatus(http.StatusOK, "degraded")
	}
}

func (s *Server) ready(v *visit) {
	switch {
	case s.work.isDraining():
		v.writeStatus(http.StatusServiceUnavailable, "draining")
	case !s.Connected():
		v.writeStatus(http.StatusServiceUnavailable, "degraded")
	default:
		v.writeStatus(http.StatusOK, "ready")
	}
}

func (v *visit) writeStatus(code int, status string) {
	v.Header().Set("Cache-Control", "no-store")
	v.leaveBodyUnread()
	v.writeJSON(code, []byte(`{"status":"`+status+`"}`))
}

func (s *Server) metadata(v *visit) {
	document, found := s.Auth.Metadata(v.resource)
	// A client that has a secret path must not be sent off to log in.
	if !found || v.secret != "" {
		s.refuse(v, &noRoute)
		return
	}
	v.leaveBodyUnread()
	v.writeJSON(http.StatusOK, document)
}
