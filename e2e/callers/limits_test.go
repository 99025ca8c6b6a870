package callers

import (
	"net/http"
	"slices"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// limited serves two callers, of which the first has this line in its entry.
func limited(t *testing.T, line string, tasks ...standin.Task) (s *site, tight, other *testbed.Client) {
	s = newSite(t)
	first, second := s.token("new", "tight"), s.token("new", "other")
	s.edit("  tight:\n", "  tight:\n    "+line+"\n")
	s.serve(testbed.Env{"TIMEOUT": "30s"}, tasks...)
	return s, s.Client(first), s.Client(second)
}

func TestOwnRateLimit(t *testing.T) {
	_, tight, other := limited(t, "rate_limit: 1")
	for range 30 {
		pings(t, other, http.StatusOK, "")
		if response := tight.Do(http.MethodPost, "/mcp", ping); response.Status != http.StatusOK {
			answers(t, response, http.StatusTooManyRequests, "rate_limited")
			return
		}
	}
	t.Error("the limit never applied")
}

func TestOwnWriteLimitIsNotRefilledByAReload(t *testing.T) {
	s, tight, other := limited(t, "write_limit: 1")
	ends(t, tight.Call(create, milk), "ok")
	s.applied(func() { s.token("new", "third") })
	ends(t, tight.Call(create, `{"title":"Buy eggs"}`), "rate_limited")
	ends(t, other.Call(create, `{"title":"Buy eggs"}`), "ok")
	ends(t, other.Call(create, `{"title":"Buy bread"}`), "ok")
}

func TestOwnCallsInFlight(t *testing.T) {
	s, tight, other := limited(t, "max_calls: 1")
	release := make(chan struct{})
	defer close(release)
	s.army.Intercept(standin.SubjectList, standin.Hold(release))
	for _, client := range []*testbed.Client{tight, other} {
		client.Connect().Send(testbed.CallRequest(7, "gtd_task_list", "{}"))
	}
	testbed.Eventually(t, "both calls are held", func() bool { return s.Metric("aipi_bridge_calls_in_flight") == 2 })
	ends(t, tight.Call(roll, d6), "rate_limited")
	ends(t, other.Call(roll, d6), "ok")
}

func TestOwnSessionLimit(t *testing.T) {
	_, tight, other := limited(t, "max_sessions: 1")
	bystander, first := other.Connect(), tight.Connect()
	other.Connect()
	ends(t, tight.Connect().Call(roll, d6), "ok")
	first.AwaitEnd()
	ends(t, bystander.Call(roll, d6), "ok")
}

func TestOwnResultSize(t *testing.T) {
	_, tight, other := limited(t, "max_result_bytes: 1024", slices.Repeat([]standin.Task{{Title: "Water the plants"}}, 12)...)
	size := func(client *testbed.Client) int {
		return len(answers(t, client.Do(http.MethodPost, "/mcp", testbed.CallRequest(1, "gtd_task_list", "{}")), http.StatusOK, "").Body)
	}
	ends(t, tight.Call("gtd_task_list", "{}"), "ok")
	if size(tight) > 1024 || size(other) <= 1024 {
		t.Errorf("%d and %d bytes", size(tight), size(other))
	}
}

func TestOwnTimeout(t *testing.T) {
	s, tight, other := limited(t, "timeout: 50ms")
	release := make(chan struct{})
	s.army.Intercept(standin.SubjectRoll, standin.Hold(release))
	patient := other.Connect()
	patient.Send(testbed.CallRequest(7, roll, d6))
	ends(t, tight.Call(roll, d6), "timeout")
	close(release)
	ends(t, patient.Next().ToolResult(t), "ok")
}
