package edge

import (
	"fmt"
	"net/http"
	"testing"
)

func TestNewConnectionsEvictOnlyThoseThatDoNothingForACaller(t *testing.T) {
	onFakeTime(t, 6, func(t *testing.T, s *testServer) {
		calling, streaming := s.dial().send("POST /mcp", call), s.dial().send("GET /sse", "")
		streaming.openStream()
		halfSent, idle := s.dial().write(head("POST /mcp", 100)), s.dial().send("POST /mcp", ping).want(http.StatusOK, "result")
		first := s.dial()
		for range 20 {
			s.dial().send("GET /health", "").want(http.StatusOK, "ok")
		}
		if !first.isClosed() || streaming.isClosed() || idle.isClosed() {
			t.Errorf("closed: the first stranger %v, the stream %v, the idle caller %v", first.isClosed(), streaming.isClosed(), idle.isClosed())
		}
		for range 20 {
			s.dial().send("POST /mcp", ping).want(http.StatusOK, "result")
		}
		if !halfSent.isClosed() || !idle.isClosed() || streaming.isClosed() {
			t.Errorf("closed: the half-sent request %v, the idle caller %v, the stream %v", halfSent.isClosed(), idle.isClosed(), streaming.isClosed())
		}
		calling.want(http.StatusOK, "done")
	})
}

func TestStreamsLeaveRoomForCallsAndBothForProbes(t *testing.T) {
	onFakeTime(t, 64, func(t *testing.T, s *testServer) {
		for range 56 {
			s.dial().send("GET /sse", "").openStream()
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

func TestBusyCallersShareTheMemoryAndLeaveRoomForAQuietOne(t *testing.T) {
	const callers, size = 1000, 40 << 10
	f := newInFlight()
	for admitted := true; admitted; {
		admitted = false
		for i := range callers {
			admitted = f.begin(fmt.Sprint(i), size) == nil || admitted
		}
	}
	if f.total > 128<<20 || f.total < 120<<20 || f.begin("quiet", size) != nil {
		t.Errorf("with %d MiB in flight, a quiet caller holds %d bytes", f.total>>20, f.byCaller["quiet"])
	}
}
