package protocol

import (
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestEachClientIsLoggedWithItsRevisionAndTransport(t *testing.T) {
	s := startSite(t, nil)
	s.client().Connect()
	s.AwaitLog("connected", "caller", "default", "transport", "sse", "revision", testbed.Revision, "client_name", "testbed", "client_version", "1")
	s.post(testbed.InitializeRequest(1, "2024-11-05"))
	s.AwaitLog("connected", "transport", "mcp", "revision", "2024-11-05", "client_name", "testbed")
	s.post(statelessRequest("server/discover"), routed("server/discover")...)
	s.AwaitLog("connected", "transport", "mcp", "revision", stateless, "client_name", "modern", "client_version", "2")

	s.client().RPC("initialize", `{"protocolVersion":"2025-06-18","clientInfo":{"version":1.5,"name":"two\nlines`+strings.Repeat(" !", 2500)+`"}}`)
	if name := s.AwaitLog("connected", "revision", "2025-06-18")["client_name"]; !strings.HasPrefix(name, "two\nlines") || len(name) > 100 {
		t.Errorf("an odd client is logged as %q", name)
	}
}

func TestAStreamIsLoggedEvenIfItsClientSaysNothing(t *testing.T) {
	s := startSite(t, nil)
	endpoint, id := s.open("X-Forwarded-For: 198.51.100.1, 203.0.113.7").event("endpoint")
	s.AwaitLog("stream", "caller", "default", "client", "203.0.113.7", "resumed", "false")
	s.open("Last-Event-ID: " + id).event("endpoint")
	s.AwaitLog("stream", "resumed", "true")
	_, sessionID, _ := strings.Cut(endpoint, "=")
	resumeKey, _, _ := strings.Cut(id, ".")
	omits(t, s.Stop().Stderr, sessionID, resumeKey)
}

func TestANameThatAClientChoseCarriesNoSecretIntoTheLog(t *testing.T) {
	s := startSite(t, nil)
	// The bridge's own token, and one that it does not know.
	secrets := []string{testbed.Token, "9f86d081884c7d659a2feaa0c55ad015"}
	for _, secret := range secrets {
		s.client(secret, "x").Do(http.MethodGet, "/nowhere", "")
		s.post(ping, secret, "x", "Origin", secret)
		s.client().Do(secret, "/mcp", "")
		s.client().RPC(secret, `{"name":"`+secret+`"}`)
		s.client().RPC("tools/call", `{"name":"`+secret+`"}`)
		s.client().Open().RPC("initialize", `{"protocolVersion":"`+secret+`","clientInfo":{"name":"`+secret+`","version":"`+secret+`"}}`)
	}
	page := testbed.NewClient(t, s.AdminURL, "").Do(http.MethodGet, "/status.json", "").Body
	shown := strings.ToLower(page + s.Stop().Stderr)
	equal(t, "refusals", len(s.Log("refused")), 5*len(secrets))
	omits(t, shown, strings.ToLower(secrets[0]), secrets[1])
}

func TestRoutineRefusalsAreMarked(t *testing.T) {
	s := startSite(t, nil)
	for request, routine := range map[string]bool{
		"GET /favicon.ico": true, "GET /.well-known/openid-configuration": true, "POST /sse": true, "GET /mcp": true, "DELETE /mcp": true,
		"GET /events": false, "PUT /mcp": false, "GET /sse": false,
	} {
		method, path, _ := strings.Cut(request, " ")
		s.Client("").Do(method, path, "")
		equal(t, request, s.Status().Events[0].Routine, routine)
	}
}

func TestEachRefusalIsLoggedWithHeaderNamesAndNoValues(t *testing.T) {
	s := startSite(t, nil)
	const secret = "hush-0123456789abcdefghij"
	logged := func(reason string, detail ...string) {
		t.Helper()
		contains(t, s.AwaitLog("refused", "reason", reason)["detail"], detail...)
	}
	s.post(ping, "Authorization", "", "X-Auth-Token", secret)
	logged("missing_token", "X-Auth-Token")
	s.post(ping, "Authorization", "Basic "+secret)
	logged("invalid_token", "Authorization")
	s.post(ping, "X-API-Key", secret)
	logged("conflicting_credentials", "Authorization", "X-Api-Key")
	s.Client("").Do(http.MethodGet, "/sse?token="+secret, "")
	logged("token_in_query")
	s.client("X-Vendor", secret).Do(http.MethodGet, "/k/"+secret+"/events", "")
	logged("not_found", "X-Vendor")
	s.post(ping, "Origin", "https://app.example/"+secret)
	logged("origin_not_allowed", "Origin")
	s.client().Do(http.MethodPost, "/sse", ping)
	logged("method_not_allowed", "POST")
	s.post(ping, "Content-Type", "text/"+secret)
	logged("unsupported_media_type")
	s.client().Do(http.MethodPost, "/messages?sessionId="+secret, ping)
	logged("unknown_session")
	s.post(`{"title":` + secret)
	logged("not_json", "byte")
	s.post(ping, version, secret)
	logged("unsupported_revision")
	s.post(statelessRequest("tools/list"), routed(secret)...)
	logged("header_mismatch", "Mcp-Method")
	s.client().Open().RPC("resources/read", `{}`)
	logged("unknown_method", "resources/read")
	s.post(testbed.CallRequest(1, "gtd_task_update", `{"title":"`+secret+`"}`))
	logged("unknown_tool", "gtd_task_update")

	s.AwaitLog("refused", "reason", "unknown_method", "transport", "sse", "caller", "default")
	s.AwaitLog("refused", "reason", "missing_token", "route", "/mcp", "status", "401", "client", "127.0.0.1")
	omits(t, s.Stop().Stderr, secret, testbed.Token)
}
