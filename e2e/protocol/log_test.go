package protocol

import (
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestEachClientIsLoggedWithItsRevisionAndTransport(t *testing.T) {
	s := startPatient(t, nil)
	clientOf(s).Connect()
	s.AwaitLog("connected", "caller", "default", "transport", "sse", "revision", testbed.Revision, "client_name", "testbed", "client_version", "1")
	post(s, testbed.InitializeRequest(1, "2024-11-05"))
	s.AwaitLog("connected", "transport", "mcp", "revision", "2024-11-05", "client_name", "testbed")
	post(s, statelessRequest("server/discover"), routed("server/discover")...)
	s.AwaitLog("connected", "transport", "mcp", "revision", stateless, "client_name", "modern", "client_version", "2")

	clientOf(s).RPC("initialize", `{"protocolVersion":"2025-06-18","clientInfo":{"version":1.5,"name":"two\nlines`+strings.Repeat(" !", 2500)+`"}}`)
	if name := s.AwaitLog("connected", "revision", "2025-06-18")["client_name"]; !strings.HasPrefix(name, "two\nlines") || len(name) > 100 {
		t.Errorf("an odd client is logged as %q", name)
	}
}

func TestAStreamIsLoggedEvenIfItsClientSaysNothing(t *testing.T) {
	s := startPatient(t, nil)
	endpoint, id := openStream(s, "X-Forwarded-For: 198.51.100.1, 203.0.113.7").event("endpoint")
	s.AwaitLog("stream", "caller", "default", "client", "203.0.113.7", "resumed", "false")
	openStream(s, "Last-Event-ID: "+id).event("endpoint")
	s.AwaitLog("stream", "resumed", "true")
	_, sessionID, _ := strings.Cut(endpoint, "=")
	resumeKey, _, _ := strings.Cut(id, ".")
	testbed.Omits(t, s.Stop().Stderr, sessionID, resumeKey)
}

func TestANameThatAClientChoseCarriesNoSecretIntoTheLog(t *testing.T) {
	s := startPatient(t, nil)
	// The bridge's own token, and one that it does not know.
	secrets := []string{testbed.Token, "9f86d081884c7d659a2feaa0c55ad015"}
	for _, secret := range secrets {
		clientOf(s, secret, "x").Do(http.MethodGet, "/nowhere", "")
		post(s, ping, secret, "x", "Origin", secret)
		clientOf(s).Do(secret, "/mcp", "")
		clientOf(s).RPC(secret, `{"name":"`+secret+`"}`)
		clientOf(s).RPC("tools/call", `{"name":"`+secret+`"}`)
		clientOf(s).Open().RPC("initialize", `{"protocolVersion":"`+secret+`","clientInfo":{"name":"`+secret+`","version":"`+secret+`"}}`)
	}
	page := testbed.NewClient(t, s.AdminURL, "").Do(http.MethodGet, "/status.json", "").Body
	shown := strings.ToLower(page + s.Stop().Stderr)
	equal(t, "refusals", len(s.Log("refused")), 5*len(secrets))
	testbed.Omits(t, shown, strings.ToLower(secrets[0]), secrets[1])
}

func TestRoutineRefusalsAreMarked(t *testing.T) {
	s := startPatient(t, nil)
	for request, routine := range map[string]bool{
		"GET /favicon.ico": true, "GET /.well-known/openid-configuration": true, "POST /sse": true, "GET /mcp": true, "DELETE /mcp": true,
		"GET /events": false, "PUT /mcp": false, "GET /sse": false,
	} {
		method, path, _ := strings.Cut(request, " ")
		s.Client("").Do(method, path, "")
		events := s.Status().Events
		for events[0].Reason == "" { // such as the connection to NATS, which may be recorded late
			events = events[1:]
		}
		equal(t, request, events[0].Routine, routine)
	}
}

func TestEachRefusalIsLoggedWithHeaderNamesAndNoValues(t *testing.T) {
	s := startPatient(t, nil)
	const secret = "hush-0123456789abcdefghij"
	logged := func(reason string, detail ...string) {
		t.Helper()
		testbed.Contains(t, s.AwaitLog("refused", "reason", reason)["detail"], detail...)
	}
	post(s, ping, "Authorization", "", "X-Auth-Token", secret)
	logged("missing_token", "X-Auth-Token")
	post(s, ping, "Authorization", "Basic "+secret)
	logged("invalid_token", "Authorization")
	post(s, ping, "X-API-Key", secret)
	logged("conflicting_credentials", "Authorization", "X-Api-Key")
	s.Client("").Do(http.MethodGet, "/sse?token="+secret, "")
	logged("token_in_query")
	clientOf(s, "X-Vendor", secret).Do(http.MethodGet, "/k/"+secret+"/events", "")
	logged("not_found", "X-Vendor")
	post(s, ping, "Origin", "https://app.example/"+secret)
	logged("origin_not_allowed", "Origin")
	clientOf(s).Do(http.MethodPost, "/sse", ping)
	logged("method_not_allowed", "POST")
	post(s, ping, "Content-Type", "text/"+secret)
	logged("unsupported_media_type")
	clientOf(s).Do(http.MethodPost, "/messages?sessionId="+secret, ping)
	logged("unknown_session")
	post(s, `{"title":`+secret)
	logged("not_json", "byte")
	post(s, ping, version, secret)
	logged("unsupported_revision")
	post(s, statelessRequest("tools/list"), routed(secret)...)
	logged("header_mismatch", "Mcp-Method")
	clientOf(s).Open().RPC("resources/read", `{}`)
	logged("unknown_method", "resources/read")
	post(s, testbed.CallRequest(1, "gtd_task_update", `{"title":"`+secret+`"}`))
	logged("unknown_tool", "gtd_task_update")

	s.AwaitLog("refused", "reason", "unknown_method", "transport", "sse", "caller", "default")
	s.AwaitLog("refused", "reason", "missing_token", "route", "/mcp", "status", "401", "client", "127.0.0.1")
	testbed.Omits(t, s.Stop().Stderr, secret, testbed.Token)
}
