package protocol

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestPathsAreServedOrRefusedAndNeverRedirected(t *testing.T) {
	s := startPatient(t, nil)
	c := clientOf(s)
	for _, path := range []string{"/mcp/", "/mcp?x=1", "/%6dcp"} {
		wantPong(t, path, c.Do(http.MethodPost, path, ping))
	}
	equal(t, "/health/", c.Do(http.MethodGet, "/health/", "").Status, http.StatusOK)

	stream := readResponse(s, dial(s, "GET /sse/ HTTP/1.1", ""))
	endpoint, _ := stream.event("endpoint")
	_, query, _ := strings.Cut(endpoint, "?")
	// Some clients append the endpoint to the stream's URL.
	for _, path := range []string{"/messages/", "/sse/messages/", "/sse/messages"} {
		if r := c.Do(http.MethodPost, path+"?"+query, ping); r.Status != http.StatusAccepted {
			t.Errorf("%s: %d %s", path, r.Status, r.Body)
			continue
		}
		answer, _ := stream.event("message")
		equal(t, path, answer, pong)
	}
	for _, path := range []string{"/", "/MCP", "/mcp/x", "/x/../mcp", "/metrics", "/register",
		"/.well-known/oauth-protected-resource", "/.well-known/oauth-authorization-server"} {
		wantRefusal(t, path, c.Do(http.MethodGet, path, ""), http.StatusNotFound, "not_found")
	}
	wantRefusal(t, "no session", c.Do(http.MethodPost, "/messages", ping), http.StatusBadRequest, "missing_session")
	wantRefusal(t, "two sessions", c.Do(http.MethodPost, endpoint+"&sessionId=x", ping), http.StatusBadRequest, "missing_session")
	wantRefusal(t, "another session", c.Do(http.MethodPost, endpoint+"x", ping), http.StatusNotFound, "unknown_session")
}

func TestProbesGetAnAnswerThatMakesClientsFallBack(t *testing.T) {
	s := startPatient(t, nil)
	for _, c := range []*testbed.Client{s.Client(""), s.Client("wrong"), clientOf(s)} {
		for probe, allow := range map[string]string{
			"POST /sse": "GET", "POST /sse/": "GET", "GET /mcp": "POST", "DELETE /mcp": "POST", "HEAD /mcp": "POST", "GET /messages": "POST",
		} {
			method, path, _ := strings.Cut(probe, " ")
			r := c.Do(method, path, testbed.InitializeRequest(1, testbed.Revision))
			equal(t, probe, r.Status, http.StatusMethodNotAllowed)
			testbed.Contains(t, r.Header.Get("Allow"), allow)
			// A JSON-RPC error would pass for a 2026-07-28 server's, and a challenge would start a login.
			testbed.Omits(t, r.Body+r.Header.Get("WWW-Authenticate"), "jsonrpc", "Bearer")
		}
		for _, path := range []string{"/sse", "/mcp", "/messages"} {
			r := c.Do(http.MethodOptions, path, "")
			equal(t, "OPTIONS "+path, r.Status, http.StatusNoContent)
			equal(t, "CORS without an origin", r.Header.Get("Access-Control-Allow-Origin"), "")
		}
	}
	head := clientOf(s).Do(http.MethodHead, "/sse", "")
	equal(t, "HEAD /sse", fmt.Sprint(head.Status, " ", head.Header.Get("Content-Type")), "200 text/event-stream")
	equal(t, "HEAD /sse without a token", s.Client("").Do(http.MethodHead, "/sse", "").Status, http.StatusUnauthorized)
	equal(t, "streams", s.Metric("aipi_bridge_sessions")+s.Metric("aipi_bridge_sessions_closed_total"), 0)
	equal(t, "handshakes", s.Metric("aipi_bridge_handshakes_total"), 0)
}

func TestAcceptChoosesJSONUnlessOnlyAStreamWillDo(t *testing.T) {
	s := startPatient(t, nil)
	for _, accept := range []string{"", "*/*", "application/json", "text/event-stream, application/json", "text/html",
		"APPLICATION/JSON; charset=utf-8", "text/event-stream, */*;q=0.1", "application/*,text/*", "text/event-stream;q=0"} {
		r := post(s, ping, "Accept", accept)
		wantPong(t, accept, r)
		equal(t, accept, r.Header.Get("Content-Type"), "application/json")
	}
	wantPong(t, "two lines", post(s, ping, "Accept", "text/event-stream", "Accept", "application/json"))
	for _, accept := range []string{"text/event-stream", "Text/Event-Stream ; q=0.5", "application/json;q=0, text/event-stream", "*/*, application/json; q=0.0, text/*"} {
		r := post(s, ping, "Accept", accept)
		equal(t, accept, r.Body, "event: message\ndata: "+pong+"\n\n")
		equal(t, accept, r.Header.Get("Content-Type")+" "+r.Header.Get("X-Accel-Buffering"), "text/event-stream no")
	}
	for _, accept := range []string{"", "*/*", "application/json"} {
		equal(t, "GET /sse with "+accept, string(clientOf(s, "Accept", accept).Open().RPC("ping", `{}`).Result), `{}`)
	}
}

func TestBodiesInEverySpelling(t *testing.T) {
	s := startPatient(t, testbed.Env{"MAX_BODY_BYTES": "1024"})
	for _, media := range []string{"", "application/json; charset=utf-8", `Application/JSON;Charset="UTF-8"`, "application/json;", "application/vnd.api+json"} {
		wantPong(t, media, post(s, ping, "Content-Type", media))
	}
	for _, header := range [][]string{
		{"Content-Type", "text/plain"}, {"Content-Type", "application/x-www-form-urlencoded"},
		{"Content-Type", "application/json; charset=utf-16"}, {"Content-Encoding", "gzip"},
	} {
		wantRefusal(t, header[1], post(s, ping, header...), http.StatusUnsupportedMediaType, "unsupported_media_type")
	}
	wantPong(t, "a byte order mark and blanks", post(s, "\uFEFF \r\n"+ping+"\r\n"))
	wantPong(t, "Expect", post(s, ping, "Expect", "100-continue"))
	wantPong(t, "at the limit", post(s, fmt.Sprintf("%-1024s", ping)))
	wantRefusal(t, "over the limit", post(s, fmt.Sprintf("%-1025s", ping)), http.StatusRequestEntityTooLarge, "body_too_large")

	chunks := fmt.Sprintf("5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", ping[:5], len(ping)-5, ping[5:])
	answer, _ := readResponse(s, dial(s, "POST /mcp HTTP/1.1", chunks, "Transfer-Encoding: chunked")).lines.ReadString('\n')
	equal(t, "chunked", answer, pong)
}

func TestCredentialsInEverySpelling(t *testing.T) {
	s := startPatient(t, nil)
	const token = testbed.Token
	for _, name := range []string{"Authorization", "X-API-Key"} {
		for _, value := range []string{token, "Bearer " + token, "bearer " + token, "BEARER  " + token + " ", "Bearer Bearer " + token, "Bearer: " + token} {
			c := clientOf(s, "Authorization", "", name, value)
			wantPong(t, name+": "+value, c.Do(http.MethodPost, "/mcp", ping))
			equal(t, name+": "+value, string(c.Open().RPC("ping", `{}`).Result), `{}`)
		}
		for _, value := range []string{"Basic " + token, "Bearer " + token + "x", "Bearer " + strings.ToUpper(token), `"` + token + `"`} {
			wantRefusal(t, value, post(s, ping, "Authorization", "", name, value), http.StatusUnauthorized, "invalid_token")
		}
	}
	wantPong(t, "the same token twice", post(s, ping, "X-API-Key", token))
	wantPong(t, "beside an empty field", post(s, ping, "Authorization", "Bearer", "X-API-Key", token))
	wantRefusal(t, "two tokens", post(s, ping, "X-API-Key", token+"x"), http.StatusBadRequest, "conflicting_credentials")

	anonymous := s.Client("")
	wantRefusal(t, "in the query", anonymous.Do(http.MethodGet, "/sse?token="+token, ""), http.StatusUnauthorized, "token_in_query")
	secondLeg := anonymous.Do(http.MethodPost, clientOf(s).Open().Endpoint, ping)
	wantRefusal(t, "on one leg only", secondLeg, http.StatusUnauthorized, "missing_token")
	testbed.Contains(t, secondLeg.Header.Get("WWW-Authenticate"), "Bearer")
	testbed.Omits(t, secondLeg.Header.Get("WWW-Authenticate"), "resource_metadata", "error=")
}

func TestAClientThatHasOnlyAURL(t *testing.T) {
	env := testbed.Env{"CALLERS_FILE": t.TempDir() + "/callers.yaml"}
	base := "/k/" + strings.TrimSpace(testbed.Run(t, env, "token", "new", "home", "--secret-path").Stdout)
	s := startPatient(t, env)
	c := testbed.NewClient(t, s.URL+base, "")
	wantPong(t, "/mcp/", c.Do(http.MethodPost, "/mcp/", ping))
	stream := c.Connect()
	testbed.Contains(t, stream.Endpoint, base+"/messages?")
	equal(t, "a call", stream.Call("random_roll", `{"notation":"d6"}`).Outcome(), "ok")
}

func TestOriginsByDefault(t *testing.T) {
	testOrigins(t, "",
		[]string{"http://localhost:6274", "https://127.0.0.1", "http://[::1]:80", "https://claude.ai", "https://chatgpt.com", "https://claude.ai/", "https://claude.ai:443"},
		[]string{"https://name.ngrok.app", "null", "loopback", "http://localhost.example", "http://localhost@other.example", "http://127.0.0.1.example",
			"http://claude.ai", "https://claude.ai:80", "https://claude.ai.example", "https://claude.ai/path", "file://localhost"})
}

func TestOriginsThatAreListed(t *testing.T) {
	const extension, addOn = "chrome-extension://abcdefghijklmnopabcdefghijklmnop", "moz-extension://0F8FAD5B-D9CB-469F-A165-70867728950E"
	testOrigins(t, "https://app.example,tauri://localhost,"+extension+","+addOn,
		[]string{"https://app.example", "https://APP.example", "tauri://localhost", extension, addOn},
		[]string{"http://app.example", "https://app.example:444", "https://app.example.org", "http://localhost", "https://claude.ai"})
}

func TestARefusedOriginIsNamedInTheLog(t *testing.T) {
	s := startPatient(t, nil)
	for _, origin := range []string{"https://console.vendor.example", "https://3f2a9c1b7d4e.ngrok-free.app", "chrome-extension://abcdefghijklmnopabcdefghijklmnop"} {
		post(s, ping, "Origin", origin)
		s.AwaitLog("refused", "reason", "origin_not_allowed", "detail", "Origin "+origin)
	}
	equal(t, "an empty Origin", readResponse(s, dial(s, "POST /mcp HTTP/1.1", ping, "Origin: ", fmt.Sprint("Content-Length: ", len(ping)))).body(), pong)
}

func TestAClientThatHalfClosesGetsItsAnswerOrAnError(t *testing.T) {
	s := startPatient(t, nil)
	s.Army.Hold(standin.SubjectRoll)
	halfClosed := func(body string) *rawStream {
		conn := dial(s, "POST /mcp HTTP/1.1", body, fmt.Sprint("Content-Length: ", len(body)))
		testbed.Check(t, conn.(*net.TCPConn).CloseWrite())
		return readResponse(s, conn)
	}
	equal(t, "a ping", halfClosed(ping).body(), pong)
	for _, body := range []string{roll(1), batch(ping, roll(2))} {
		response := halfClosed(body)
		equal(t, body, response.StatusCode, http.StatusBadRequest)
		testbed.Contains(t, response.body(), `"reason":"cancelled"`, "both directions")
	}
}

func testOrigins(t *testing.T, setting string, allowed, refused []string) {
	s := startPatient(t, testbed.Env{"ALLOWED_ORIGINS": setting})
	for _, origin := range allowed {
		r := post(s, ping, "Origin", origin)
		wantPong(t, origin, r)
		equal(t, "CORS", r.Header.Get("Access-Control-Allow-Origin"), origin)
		preflight := clientOf(s, "Origin", origin, "Authorization", "", "Access-Control-Request-Headers", "x-vendor-trace, baggage").Do(http.MethodOptions, "/mcp", "")
		testbed.Contains(t, preflight.Header.Get("Access-Control-Allow-Headers"), "Authorization", version, "Mcp-Method", "Mcp-Name", "x-vendor-trace", "baggage")
	}
	endpoint := clientOf(s).Open().Endpoint
	for _, origin := range refused {
		for _, request := range []string{"POST /mcp", "GET /sse", "POST " + endpoint, "OPTIONS /mcp"} {
			method, path, _ := strings.Cut(request, " ")
			r := clientOf(s, "Origin", origin).Do(method, path, ping)
			wantRefusal(t, origin+" "+request, r, http.StatusForbidden, "origin_not_allowed")
			equal(t, "CORS", r.Header.Get("Access-Control-Allow-Origin"), "")
			testbed.Contains(t, r.Body, "ALLOWED_ORIGINS")
		}
	}
}
