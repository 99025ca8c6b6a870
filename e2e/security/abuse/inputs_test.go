//go:build linux && !race

package abuse

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestInputsAtTenTimesEachLimit(t *testing.T) {
	body, header := strings.Repeat(" ", 10*64<<10)+ping, strings.Repeat("x", 10*16<<10)
	message := func(text string) string { return post("/mcp", unmeteredToken, text) }
	call := func(tool, arguments string) string { return message(testbed.CallRequest(1, tool, arguments)) }
	inputs := []struct {
		name, request string
		status        int
		words         string
	}{
		{"body", message(body), http.StatusRequestEntityTooLarge, "65536"},
		{"chunked body", head("POST", "/mcp", unmeteredToken) + fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body),
			http.StatusRequestEntityTooLarge, "65536"},
		{"header", post("/mcp", unmeteredToken, ping, "X-Padding: "+header), http.StatusRequestHeaderFieldsTooLarge, ""},
		{"token", post("/mcp", header, ping), http.StatusRequestHeaderFieldsTooLarge, ""},
		{"path", post("/"+header, unmeteredToken, ping), http.StatusRequestHeaderFieldsTooLarge, ""},
		{"nesting", message(testbed.Request(1, "ping", strings.Repeat(`{"a":`, 320)+"1"+strings.Repeat("}", 320))), http.StatusBadRequest, "32 levels"},
		{"batch", message("[" + strings.Repeat(ping+",", 159) + ping + "]"), http.StatusBadRequest, "16 messages"},
		{"id", message(`{"jsonrpc":"2.0","method":"ping","id":"` + header[:2560] + `"}`), http.StatusBadRequest, "256 bytes"},
		{"dice", call("random_roll", `{"notation":"1000d6"}`), http.StatusOK, "invalid_arguments"},
		{"sides", call("random_roll", `{"notation":"1d10000"}`), http.StatusOK, "invalid_arguments"},
		{"tasks", call("gtd_task_list", `{"limit":5000}`), http.StatusOK, "invalid_arguments"},
		{"documents", call("internal_docs_query", `{"query":"x","limit":500}`), http.StatusOK, "invalid_arguments"},
	}
	lt := startLoadTest(t)
	lt.underLoad(func() error {
		return lt.withPeers(sized(4, 64), func(int, *peer) error {
			for range sized(2, 20) {
				for _, input := range inputs {
					response, err := lt.askOnce(input.request)
					if response.Status != input.status || !strings.Contains(response.Body, input.words) || len(response.Body) > 1024 {
						return fmt.Errorf("%s: got %d %.300s, %w", input.name, response.Status, response.Body, err)
					}
				}
			}
			return nil
		})
	})
}

func TestTenTimesTheRate(t *testing.T) {
	const burst, perSecond = 60, 20
	lt := startLoadTest(t)
	lt.underLoad(func() error {
		began, served := time.Now(), 0
		for range 10 * burst {
			switch response, err := lt.askOnce(post("/mcp", meteredToken, ping)); {
			case response.Status == http.StatusOK:
				served++
			case response.Status != http.StatusTooManyRequests || response.Header.Get("Retry-After") == "":
				return fmt.Errorf("got %d %s, %w", response.Status, response.Body, err)
			}
		}
		if took := time.Since(began); served < burst || served > burst+int(took.Seconds()*perSecond)+1 {
			return fmt.Errorf("%d requests were served in %v", served, took)
		}
		return nil
	})
}

func TestTenTimesTheWrites(t *testing.T) {
	const perMinute = 30
	lt := startLoadTest(t)
	lt.underLoad(func() error {
		began := time.Now()
		for i := range 10 * perMinute {
			if _, err := lt.askOnce(post("/mcp", unmeteredToken, testbed.CallRequest(1, "gtd_task_create", fmt.Sprintf(`{"title":"task %d"}`, i)))); err != nil {
				return err
			}
		}
		if made, took := len(lt.Army.Tasks()), time.Since(began); made < perMinute || made > perMinute+int(took.Minutes()*perMinute)+1 {
			return fmt.Errorf("%d tasks were made in %v", made, took)
		}
		return nil
	})
}

func TestTenTimesTheCallsInFlight(t *testing.T) {
	const limit = 16
	lt := startLoadTest(t, testbed.Env{"TIMEOUT": "1m"}) // so that no held call gives up its room
	release := lt.Army.Hold(standin.SubjectList)
	var refused atomic.Int32
	lt.underLoad(func() error {
		return lt.withPeers(10*limit, func(_ int, p *peer) error {
			response, err := p.ask(post("/mcp", unmeteredToken, testbed.CallRequest(1, "gtd_task_list", "{}")))
			if strings.Contains(response.Body, "MAX_CALLS") && refused.Add(1) == 9*limit {
				release()
			}
			return err
		})
	})
	if sent := lt.Army.Handled(standin.SubjectList); sent != limit {
		t.Errorf("%d calls reached Bot Army, want %d", sent, limit)
	}
}

func TestTenTimesTheStreams(t *testing.T) {
	const limit = 64
	lt := startLoadTest(t)
	lt.underLoad(func() error {
		return lt.withPeers(10*limit, func(_ int, p *peer) error {
			_, err := p.openStream(unmeteredToken)
			return err
		})
	})
	lt.wantMetric(9*limit-1, "sessions_closed_total", "reason", "evicted")
}
