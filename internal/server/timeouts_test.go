package server

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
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
			time.Sleep(c.limit - time.Millisecond)
			if client.isClosed() {
				t.Errorf("%s: closed before %v", name, c.limit)
			}
			time.Sleep(2 * time.Millisecond)
			if !client.isClosed() {
				t.Errorf("%s: open after %v", name, c.limit)
			}
		})
	}
}

func TestABodyHasTenSeconds(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		began := time.Now()
		s.dial().begin("POST /mcp", 100, "{").want(http.StatusRequestTimeout, "within 10s")
		if time.Since(began) != 10*time.Second {
			t.Errorf("refused after %v", time.Since(began))
		}
	})
}

func TestStreamsAndCallsOutliveTheLimitsOnARequest(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		stream := s.open("first", "")
		stream.post(call, http.StatusAccepted)
		direct := s.dial().send("POST /mcp", call)
		stream.wantNext("done")
		direct.want(http.StatusOK, "done")
		if s.delivered.Load() != 2 {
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
		s.sessions.newID = func([32]byte) string { return "known" }
		began := time.Now()
		opening := s.dial().begin("GET /sse", 10, "") // it declares a body, sends none, and has not read yet
		s.dial().send("POST /messages?sessionId=known", ping).want(http.StatusAccepted, "")
		s.read(opening).wantNext("result")
		if time.Since(began) != 0 {
			t.Errorf("the answer came after %v", time.Since(began))
		}
	})
}

func TestShutdownAnswersTheCallsThatItCutsShort(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		stream := s.open("first", "")
		stream.post(call, http.StatusAccepted)
		direct := s.dial().send("POST /mcp", call)
		go s.shutDown(10 * time.Second)
		synctest.Wait()
		s.dial().send("POST /mcp", ping).want(http.StatusServiceUnavailable, "draining")
		stream.wantNext("cut short")
		direct.want(http.StatusOK, "cut short")
	})
}

func TestAPanicIsAnErrorWithItsStack(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		s.Connected = func() bool { panic("a fault") }
		s.dial().send("GET /health", "").want(http.StatusInternalServerError, "internal_error").send("POST /mcp", ping).want(http.StatusOK, "result")
		time.Sleep(time.Second)
		if log := s.log.String(); !strings.Contains(log, `"level":"ERROR","msg":"panicked","in":"request"`) || !strings.Contains(log, "timeouts_test.go") {
			t.Errorf("the log is %s", log)
		}
	})
}
