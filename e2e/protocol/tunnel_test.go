package protocol

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestAnyHostIsServedAndNoneIsRepeated(t *testing.T) {
	s := startPatient(t, nil)
	for _, host := range []string{"name.ngrok.app", "internal.example:8080", "[::1]:1"} {
		c := clientOf(s, "Host", host, "X-Forwarded-Host", "other.example", "X-Forwarded-Proto", "https", "X-Forwarded-Prefix", "/other")
		wantPong(t, host, c.Do(http.MethodPost, "/mcp", ping))
		stream := c.Open()
		if !regexp.MustCompile(`^/messages\?sessionId=\w{26,}$`).MatchString(stream.Endpoint) {
			t.Errorf("%s: the endpoint is %s", host, stream.Endpoint)
		}
		equal(t, host, stream.Call("random_roll", `{"notation":"d6"}`).Outcome(), "ok")
	}
}

func TestAPathPrefix(t *testing.T) {
	s := startPatient(t, testbed.Env{"PUBLIC_URL": "https://bridge.localhost/bridge/"})
	stripping := httptest.NewServer(http.StripPrefix("/bridge", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Addr})))
	t.Cleanup(stripping.Close)
	for _, origin := range []string{s.URL, stripping.URL} {
		stream := testbed.NewClient(t, origin+"/bridge", testbed.Token).Connect()
		if !strings.HasPrefix(stream.Endpoint, "/bridge/messages?") {
			t.Errorf("the endpoint is %s", stream.Endpoint)
		}
		equal(t, origin, stream.Call("random_roll", `{"notation":"d6"}`).Outcome(), "ok")
	}
	for _, path := range []string{"/bridge/mcp", "/bridge/mcp/", "/mcp"} {
		wantPong(t, path, clientOf(s).Do(http.MethodPost, path, ping))
	}
	for _, path := range []string{"/bridgemcp", "/bridge/bridge/mcp", "/other/mcp", "/bridge"} {
		wantRefusal(t, path, clientOf(s).Do(http.MethodPost, path, ping), http.StatusNotFound, "not_found")
	}
}

func TestAProxyThatTurnsThePublicURLIntoTheRoot(t *testing.T) {
	t.Parallel()
	behindProxy := func(t *testing.T, route string) *testbed.Client {
		s := startPatient(t, testbed.Env{"PUBLIC_URL": "https://bridge.localhost/bridge" + route})
		wantPong(t, "the usual path", clientOf(s).Do(http.MethodPost, "/bridge/mcp", ping))
		equal(t, "the root without a token", s.Client("").Do(map[string]string{"/mcp": "POST", "/sse": "GET"}[route], "/", "").Status, http.StatusUnauthorized)
		proxy := httptest.NewServer(http.StripPrefix("/bridge"+route, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Addr})))
		t.Cleanup(proxy.Close)
		return testbed.NewClient(t, proxy.URL+"/bridge", testbed.Token)
	}
	t.Run("mcp", func(t *testing.T) { behindProxy(t, "/mcp").Call("random_roll", oneDie).Want(t, "ok") })
	t.Run("sse", func(t *testing.T) { behindProxy(t, "/sse").Connect().Call("random_roll", oneDie).Want(t, "ok") })
}

func TestAStreamTellsProxiesNotToHoldItBack(t *testing.T) {
	s := startPatient(t, nil)
	// nginx speaks HTTP/1.0 to its upstream unless told otherwise.
	for _, protocol := range []string{"HTTP/1.1", "HTTP/1.0"} {
		stream := readResponse(s, dial(s, "GET /sse "+protocol, "", "Accept-Encoding: gzip, br"))
		for name, want := range map[string]string{
			"Content-Type": "text/event-stream", "Cache-Control": "no-cache, no-transform", "X-Accel-Buffering": "no", "Content-Encoding": "",
		} {
			equal(t, name, stream.Header.Get(name), want)
		}
		endpoint, _ := stream.event("endpoint")
		clientOf(s).Do(http.MethodPost, endpoint, ping)
		answer, _ := stream.event("message")
		equal(t, protocol, answer, pong)
	}
}

func TestHeartbeatsAreCommentsAndFollowTheEndpoint(t *testing.T) {
	s := startPatient(t, testbed.Env{"HEARTBEAT": "100ms"})
	stream := openStream(s)
	testbed.Contains(t, stream.block(), "event: endpoint\n")
	for range 3 {
		if text := stream.block(); !regexp.MustCompile(`^:.*\n$`).MatchString(text) {
			t.Fatalf("a heartbeat reads %q", text)
		}
	}
}

func TestAnEventIsOneLineToEveryReader(t *testing.T) {
	// All that Python's splitlines and JavaScript take for the end of a line.
	const breaks = "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029"
	const text = "a" + breaks + "\n\ndata: b"
	s := startPatient(t, nil)
	s.Army.Intercept(standin.SubjectChat, standin.Replace(`{"response":"a\n\r\u000b\f\u001c\u001d\u001e`+"\u0085\u2028\u2029"+`\n\ndata: b"}`))
	request := "{\r\n\"jsonrpc\":\"2.0\",\"id\":\n\"\u2028\"\n,\"method\":\"tools/call\",\"params\":{\"name\":\"bridge_chat\",\"arguments\":{\"query\":\"q\"}}}"

	stream := openStream(s)
	endpoint, _ := stream.event("endpoint")
	clientOf(s).Do(http.MethodPost, endpoint, request)
	onStream, _ := stream.event("message")
	for _, answer := range []string{onStream, post(s, request).Body} {
		message := testbed.ParseMessage(t, answer)
		if got := message.ToolResult(t).Text; strings.ContainsAny(answer, breaks) || got != text || string(message.ID) != `"\u2028"` {
			t.Errorf("%q reads as %q", answer, got)
		}
	}
}
