package monitor

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"aipibridge/internal/outcome"
)

func request(handler http.Handler, method, host, path string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	r.Host = host
	handler.ServeHTTP(w, r)
	return w
}

func TestRoutes(t *testing.T) {
	m := New(io.Discard, Build{})
	m.CallEnded("aipi", "mcp", outcome.Call{Tool: "random_roll", Outcome: outcome.OK, Duration: 1500 * time.Microsecond})
	handler := m.Handler("127.0.0.1:39896")

	for _, c := range []struct {
		method, path string
		status       int
		body         string
	}{
		{"GET", "/", 200, "<title>AIPI bridge</title>"},
		{"GET", "/page/state.js", 200, "status.json"},
		{"GET", "/status.json", 200, `"duration_us":1500,`},
		{"GET", "/metrics", 200, `aipi_bridge_calls_total{caller="aipi",outcome="ok",tool="random_roll"} 1`},
		{"GET", "/metrics", 200, "go_goroutines"},
		{"GET", "/page/", 404, ""},
		{"GET", "/debug/pprof/", 404, ""},
		{"POST", "/", 405, ""},
		{"DELETE", "/status.json", 405, ""},
	} {
		got := request(handler, c.method, "localhost:39896", c.path)
		if got.Code != c.status || !strings.Contains(got.Body.String(), c.body) {
			t.Errorf("%s %s: %d %.200q, want %d with %q", c.method, c.path, got.Code, got.Body, c.status, c.body)
		}
		if !strings.HasPrefix(got.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s %s has no content policy", c.method, c.path)
		}
	}
}

func TestForeignHostsAreRefused(t *testing.T) {
	for _, c := range []struct {
		bound, host   string
		page, metrics int
	}{
		{"127.0.0.1:39896", "127.0.0.1:39896", 200, 200},
		{"127.0.0.1:39896", "LocalHost:8080", 200, 200}, // through ssh -L
		{"127.0.0.1:39896", "[::1]", 200, 200},
		{"127.0.0.1:39896", "name.ngrok.example", 403, 403},
		{"127.0.0.1:39896", "localhost.evil.example", 403, 403},
		{"127.0.0.1:39896", "127.0.0.1.evil.example:39896", 403, 403},
		{"127.0.0.1:39896", "0.0.0.0:39896", 403, 403},
		{"localhost:39896", "203.0.113.7", 403, 403},
		{"0.0.0.0:39896", "203.0.113.7:39896", 200, 200},
		{"0.0.0.0:39896", "bridge:39896", 403, 200},
		{":39896", "", 403, 200},
		{"bridge:39896", "bridge:39896", 200, 200},
	} {
		handler := New(io.Discard, Build{}).Handler(c.bound)
		for path, want := range map[string]int{"/": c.page, "/status.json": c.page, "/metrics": c.metrics} {
			if got := request(handler, "GET", c.host, path).Code; got != want {
				t.Errorf("bound to %s, Host %q, %s: %d, want %d", c.bound, c.host, path, got, want)
			}
		}
	}
}
