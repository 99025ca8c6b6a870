package callers

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// limited serves two callers, of which the first was given this flag.
func limited(t *testing.T, flag string, tasks ...standin.Task) (s *testbed.Rig, tight, other *testbed.Client) {
	s = newRig(t)
	first, second := s.Callers.Token("new", "tight", flag), s.Callers.Token("new", "other")
	s.Army.Add(tasks...)
	s.ServeCallers(testbed.Env{"TIMEOUT": "30s"})
	return s, s.Client(first), s.Client(second)
}

func TestOwnRateLimit(t *testing.T) {
	_, tight, other := limited(t, "--rate-limit=1")
	for range 30 {
		other.Ping().Want(t, http.StatusOK, "")
		if response := tight.Do(http.MethodPost, "/mcp", ping); response.Status != http.StatusOK {
			response.Want(t, http.StatusTooManyRequests, "rate_limited")
			return
		}
	}
	t.Error("the limit never applied")
}

func TestOwnWriteLimitIsNotRefilledByAReload(t *testing.T) {
	s, tight, other := limited(t, "--write-limit=1")
	tight.Call(create, milk).Want(t, "ok")
	s.Applied(func() { s.Callers.Token("new", "third") })
	tight.Call(create, `{"title":"Buy eggs"}`).Want(t, "rate_limited")
	other.Call(create, `{"title":"Buy eggs"}`).Want(t, "ok")
	other.Call(create, `{"title":"Buy bread"}`).Want(t, "ok")
}

func TestOwnCallsInFlight(t *testing.T) {
	s, tight, other := limited(t, "--max-calls=1")
	defer s.Army.Hold(standin.SubjectList)()
	for _, client := range []*testbed.Client{tight, other} {
		client.Connect().Send(testbed.CallRequest(7, "gtd_task_list", "{}"))
	}
	testbed.Eventually(t, "both calls are held", func() bool { return s.Metric("aipi_bridge_calls_in_flight") == 2 })
	tight.Call(roll, d6).Want(t, "rate_limited")
	other.Call(roll, d6).Want(t, "ok")
}

func TestOwnSessionLimit(t *testing.T) {
	_, tight, other := limited(t, "--max-sessions=1")
	bystander, first := other.Connect(), tight.Connect()
	other.Connect()
	tight.Connect().Call(roll, d6).Want(t, "ok")
	first.AwaitEnd()
	bystander.Call(roll, d6).Want(t, "ok")
}

func TestOwnResultSize(t *testing.T) {
	_, tight, other := limited(t, "--max-result-bytes=1024", slices.Repeat([]standin.Task{{Title: "Water the plants"}}, 12)...)
	size := func(client *testbed.Client) int {
		return len(client.Do(http.MethodPost, "/mcp", testbed.CallRequest(1, "gtd_task_list", "{}")).Want(t, http.StatusOK, "").Body)
	}
	tight.Call("gtd_task_list", "{}").Want(t, "ok")
	if size(tight) > 1024 || size(other) <= 1024 {
		t.Errorf("%d and %d bytes", size(tight), size(other))
	}
}

func TestTextOnly(t *testing.T) {
	_, tight, other := limited(t, "--text-only")
	for client, structured := range map[*testbed.Client]bool{tight: false, other: true} {
		for _, rpc := range []func(string, string) testbed.Message{client.RPC, client.Connect().RPC} {
			reply := string(rpc("tools/call", `{"name":"random_roll","arguments":`+d6+`}`).Result)
			if strings.Contains(reply, "structuredContent") != structured {
				t.Error(reply)
			}
		}
	}
}

func TestOwnTimeout(t *testing.T) {
	s, tight, other := limited(t, "--timeout=50ms")
	release := s.Army.Hold(standin.SubjectRoll)
	waiting := other.Connect()
	waiting.Send(testbed.CallRequest(7, roll, d6))
	tight.Call(roll, d6).Want(t, "timeout")
	release()
	waiting.Next().ToolResult(t).Want(t, "ok")
}
