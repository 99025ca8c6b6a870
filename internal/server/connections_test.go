package server

import (
	"net/http"
	"testing"
)

func TestNewConnectionsEvictOnlyIdleOnes(t *testing.T) {
	onFakeTime(t, 6, func(t *testing.T, s *testServer) {
		calling := s.dial().send("POST /mcp", call)
		streaming := s.open("first", "")
		idle := map[string]*client{
			"half-sent request": s.dial().begin("POST /mcp", 100, ""),
			"finished request":  s.dial().send("POST /mcp", ping).want(http.StatusOK, "result"),
			"silent stranger":   s.dial(),
		}
		for range 20 {
			s.dial().send("GET /health", "").want(http.StatusOK, "ok")
		}
		for name, c := range idle {
			if !c.isClosed() {
				t.Errorf("the connection of a %s is still open", name)
			}
		}
		streaming.wantAlive()
		calling.want(http.StatusOK, "done")
	})
}

func TestStreamsLeaveRoomForCallsAndBothForProbes(t *testing.T) {
	onFakeTime(t, 64, func(t *testing.T, s *testServer) {
		for range 56 {
			s.open("first", "")
		}
		var calls []*client
		for range 6 {
			calls = append(calls, s.dial().send("POST /mcp", call))
		}
		s.dial().send("POST /mcp", call).want(http.StatusServiceUnavailable, "overloaded")
		s.dial().send("GET /health", "").want(http.StatusOK, "ok")
		for _, c := range calls {
			c.want(http.StatusOK, "done")
		}
	})
}
