package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/mcp"
)

func TestAQuietStreamHasAHeartbeatAndNoEnd(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		began := time.Now()
		stream := s.open("first", "")
		for due := heartbeat; due < 5*heartbeat; due += heartbeat {
			stream.wantNext("heartbeat")
			if time.Since(began) != due {
				t.Fatalf("the heartbeat due at %v came after %v", due, time.Since(began))
			}
		}
		stream.wantAlive()
	})
}

func TestAStreamIsCutWhenAWriteStallsForFiveSeconds(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		stuck := s.open("first", "")
		stuck.post(ping, http.StatusAccepted)
		time.Sleep(4900 * time.Millisecond)
		s.open("first", "").wantAlive()
		stuck.post(ping, http.StatusAccepted)
		time.Sleep(200 * time.Millisecond)
		stuck.post(ping, http.StatusNotFound)
	})
}

func TestAResumedStreamGetsTheBacklogOfAStalledOneInOrder(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		began := time.Now()
		stuck := s.open("few", "")
		const backlog = 1 + mcp.MaxUnread
		for id := range backlog {
			stuck.post(testbed.Request(id, "ping", "{}"), http.StatusAccepted)
		}
		stuck.post(ping, http.StatusTooManyRequests)
		resumed := s.open("few", stuck.lastID)
		for id := range backlog {
			resumed.wantNext(fmt.Sprintf(`"id":%d,`, id))
		}
		if time.Since(began) != 0 {
			t.Errorf("something waited for %v", time.Since(began))
		}
	})
}

func TestAResponseIsDeliveredWhenItIsWrittenAndOnlyOnce(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		wantDeliveries := func(when string, want int32) {
			t.Helper()
			synctest.Wait()
			if got := s.delivered.Load(); got != want {
				t.Fatalf("%s there were %d deliveries", when, got)
			}
		}
		first := s.open("first", "")
		first.post(call, http.StatusAccepted)
		time.Sleep(time.Minute)
		wantDeliveries("during the write", 0)
		first.hangUp()
		wantDeliveries("after the write failed", 0)
		for range 2 {
			s.open("first", first.lastID).wantNext("done")
			wantDeliveries("after resuming", 1)
		}
	})
}

func TestShutdownEndsStreamsProperlyAndWaitsForNoClient(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		reading := s.open("first", "")
		s.open("first", "") // does not read the response's end
		began := time.Now()
		took := make(chan time.Duration)
		go func() {
			s.shutDown(0)
			took <- time.Since(began)
		}()
		reading.wantNext(streamEnded)
		testbed.Check(t, reading.lines.Err())
		if took := <-took; took > time.Second {
			t.Errorf("shutdown took %v", took)
		}
	})
}

func TestSessionsAndEventsAreKeptForAMinute(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		early, late := s.open("first", ""), s.open("first", "")
		start := early.lastID
		early.wantAlive()
		time.Sleep(2 * time.Second)
		early.post(testbed.Request(2, "ping", "{}"), http.StatusAccepted)
		early.hangUp()
		late.hangUp()

		time.Sleep(59 * time.Second)
		s.open("first", start).wantNext(`"id":2`)
		time.Sleep(2 * time.Second)
		if s.open("first", late.lastID).endpoint == late.endpoint {
			t.Error("a session was resumed after its minute")
		}
	})
}

func TestSessionsWithoutAStreamAreBounded(t *testing.T) {
	const connections, streams = 8, 7
	for caller, kept := range map[string]int{"few": 3, "first": streams} {
		onFakeTime(t, connections, func(t *testing.T, s *testServer) {
			var left []*sseClient
			for range 20 {
				stream := s.open(caller, "")
				stream.hangUp()
				left = append(left, stream)
			}
			oldestKept, newestLost := left[20-kept], left[19-kept]
			if s.open(caller, oldestKept.lastID).endpoint != oldestKept.endpoint {
				t.Errorf("%s kept fewer than %d sessions", caller, kept)
			}
			if s.open(caller, newestLost.lastID).endpoint == newestLost.endpoint {
				t.Errorf("%s kept more than %d sessions", caller, kept)
			}
		})
	}
}

func TestAtTheLimitOfAllStreamsTheCallerWithTheMostGivesWay(t *testing.T) {
	const connections = 5 // of which four may be streams
	onFakeTime(t, connections, func(t *testing.T, s *testServer) {
		modest := s.open("second", "")
		waiting, used, idle := s.open("first", ""), s.open("first", ""), s.open("first", "")
		waiting.post(call, http.StatusAccepted)
		time.Sleep(time.Second)
		used.wantAlive()

		newcomer := s.open("third", "")
		idle.wantNext(streamEnded)
		s.open("first", "")
		used.wantNext(streamEnded)
		modest.wantAlive()
		newcomer.wantAlive()
		waiting.wantNext("done")
	})
}

// The client has its answer before the bridge has counted it as written.
func TestAnAnswerThatWasJustReadDoesNotProtectAnIdleStream(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, s *testServer) {
		s.afterWrite = time.Minute
		idle := s.open("few", "")
		idle.post(call, http.StatusAccepted)
		idle.wantNext("done")
		used := s.open("few", "")
		time.Sleep(time.Second)
		s.open("few", "")
		s.open("few", "")
		used.wantAlive()
		idle.wantNext(streamEnded)
	})
}

func TestACallersUnansweredMessagesAreBoundedAndHoldUpNoOther(t *testing.T) {
	onFakeTime(t, 1024, func(t *testing.T, s *testServer) {
		batch := "[" + strings.Repeat(call+",", 7) + call + "]"
		for range maxUnanswered / 8 {
			s.dialAs("few").send("POST /mcp", batch)
		}
		s.dialAs("few").send("POST /mcp", batch).want(http.StatusServiceUnavailable, "overloaded")
		s.dial().send("POST /mcp", ping).want(http.StatusOK, "result")
		time.Sleep(2 * time.Minute)
		s.dialAs("few").send("POST /mcp", batch).want(http.StatusOK, "done")
	})
}
