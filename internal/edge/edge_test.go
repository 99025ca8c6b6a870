package edge

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/telemetry"
)

func TestTimeouts(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*client)
		limit   time.Duration
	}{
		"silence":          {func(*client) {}, 5 * time.Second},
		"half the headers": {func(c *client) { c.write("POST /mcp HTTP/1.1\r\n") }, 5 * time.Second},
		"unread response":  {func(c *client) { c.send("POST /mcp", ping) }, 5 * time.Second},
		// Longer than any common proxy waits, which is up to 15 minutes.
		"idle": {func(c *client) { c.send("POST /mcp", ping).want(http.StatusOK, "result") }, 16 * time.Minute},
	} {
		onFakeTime(t, 8, func(t *testing.T, s *testServer) {
			client := s.dial()
			c.prepare(client)
			if time.Sleep(c.limit - time.Millisecond); client.isClosed() {
				t.Errorf("%s: closed before %v", name, c.limit)
			}
			if time.Sleep(2 * time.Millisecond); !client.isClosed() {
				t.Errorf("%s: open after %v", name, c.limit)
			}
		})
	}
}

func TestABodyHasTenSeconds(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		began := time.Now()
		s.dial().write(head("POST /mcp", 100)+"{").want(http.StatusRequestTimeout, "within 10s")
		if time.Since(began) != 10*time.Second {
			t.Errorf("refused after %v", time.Since(began))
		}
	})
}

func TestStreamsAndCallsOutliveTheLimitsOnARequest(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		post, next := s.dial().send("GET /sse", "").openStream()
		s.dial().send(post, call).want(http.StatusAccepted, "")
		direct := s.dial().send("POST /mcp", call)
		if answer := next(); !strings.Contains(answer, "done") {
			t.Errorf("on the stream: %s", answer)
		}
		if direct.want(http.StatusOK, "done"); s.delivered.Load() != 2 {
			t.Errorf("%d of 2 answers count as delivered", s.delivered.Load())
		}
	})
}

func TestAResponseThatCannotBeWrittenIsNotDelivered(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		s.dial().send("POST /mcp", call)
		s.dial().send("POST /mcp", "["+call+"]")
		time.Sleep(2 * time.Minute)
		if s.delivered.Load() != 0 {
			t.Errorf("%d unread answers count as delivered", s.delivered.Load())
		}
	})
}

func TestAMessageIsAcceptedWhileItsStreamIsStillOpening(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		s.sessions.NewID = func([32]byte) string { return "known" }
		began := time.Now()
		opening := s.dial().write(head("GET /sse", 10)) // it declares a body, sends none, and has not read yet
		s.dial().send("POST /messages?sessionId=known", ping).want(http.StatusAccepted, "")
		if _, next := opening.openStream(); !strings.Contains(next(), `"result"`) || time.Since(began) != 0 {
			t.Errorf("no answer, or one after %v", time.Since(began))
		}
	})
}

func TestShutdownAnswersTheCallsThatItCutsShort(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		post, next := s.dial().send("GET /sse", "").openStream()
		s.dial().send(post, call).want(http.StatusAccepted, "")
		direct := s.dial().send("POST /mcp", call)
		go s.shutDown(10 * time.Second)
		synctest.Wait()
		s.dial().send("POST /mcp", ping).want(http.StatusServiceUnavailable, "draining")
		if answer := next(); !strings.Contains(answer, "cut short") {
			t.Errorf("on the stream: %s", answer)
		}
		direct.want(http.StatusOK, "cut short")
	})
}

func TestAPanicIsAnErrorWithItsStack(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		s.Connected = func() bool { panic("a fault") }
		s.dial().send("GET /health", "").want(http.StatusInternalServerError, "internal_error").send("POST /mcp", ping).want(http.StatusOK, "result")
		if log := s.log.String(); !strings.Contains(log, `level=ERROR msg="request panicked"`) || !strings.Contains(log, "edge_test.go") {
			t.Errorf("the log is %s", log)
		}
	})
}

func TestAFailedPartShowsInHealthAndLeavesTheBridgeReady(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		s.Recorder.PartState(telemetry.Journal, errors.New("the disk is full"))
		c := s.dial().send("GET /health", "").want(http.StatusOK, `{"status":"degraded","parts":["journal"]}`)
		c.send("GET /ready", "").want(http.StatusOK, `{"status":"ready"}`)
		s.Recorder.PartState(telemetry.Journal, nil)
		c.send("GET /health", "").want(http.StatusOK, `{"status":"ok"}`)
	})
}
