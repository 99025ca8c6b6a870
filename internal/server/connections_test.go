package server

import (
	"net/http"
	"testing"
)

func TestStrangersEvictOnlyEachOtherAndCallersOnlyIdleConnections(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		calling := s.dial().send("POST /mcp", call)
		streaming := s.open("first", "")
		halfSent := s.dial().begin("POST /mcp", 100, "")
		stranger := s.dial()
		for range 20 {
			s.dial().send("GET /health", "").want(http.StatusOK, "ok")
		}
		if !stranger.isClosed() || halfSent.isClosed() {
			t.Errorf("closed: the first stranger %v, a caller's half-sent request %v", stranger.isClosed(), halfSent.isClosed())
		}
		for range 20 {
			s.dial().send("POST /mcp", ping).want(http.StatusOK, "result")
		}
		if !halfSent.isClosed() {
			t.Error("a half-sent request outlasts other callers' requests")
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
