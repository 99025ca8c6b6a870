package callers

import (
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestACallerSeesAndUsesOnlyItsTools(t *testing.T) {
	s := newSite(t)
	reader, writer := s.token("new", "reader", "--read-only"), s.token("new", "writer", "--tools", "random_roll, gtd_task_create")
	s.serve(testbed.Env{})
	for _, rpc := range []func(string, string) testbed.Message{s.Client(reader).RPC, s.Client(reader).Connect().RPC} {
		lists(t, rpc, readOnly)
		for _, tool := range []string{create, "bridge_chat", "no_such_tool"} {
			if reply := rpc("tools/call", `{"name":"`+tool+`","arguments":{"title":"x","query":"x"}}`); reply.Error == nil || reply.Error.Code != -32602 {
				t.Errorf("%s: %s", tool, reply.Raw)
			}
		}
	}
	if sent := s.Army.Handled(standin.SubjectCreate) + s.Army.Handled(standin.SubjectChat); sent != 0 {
		t.Errorf("%d refused calls reached Bot Army", sent)
	}
	stream := s.Client(writer).Connect()
	lists(t, stream.RPC, "gtd_task_create random_roll")
	stream.Call(create, milk).Want(t, "ok")

	// A stream that is already open keeps nothing that the file takes away.
	s.applied(func() { s.edit("gtd_task_create, ", "") })
	lists(t, stream.RPC, roll)
	if reply := stream.RPC("tools/call", `{"name":"gtd_task_create","arguments":{"title":"x"}}`); reply.Error == nil {
		t.Error(reply.Raw)
	}
}

func TestASessionDoesNotExistForAnotherCaller(t *testing.T) {
	s := newSite(t)
	owner, other := s.token("new", "owner"), s.token("new", "other")
	s.serve(testbed.Env{})
	stream, others := s.Client(owner).Connect(), s.Client(other)
	call := testbed.CallRequest(99, create, milk)

	gone := others.Connect()
	gone.Close()
	testbed.Eventually(t, "the closed stream is gone", func() bool { return s.Metric("aipi_bridge_sessions") == 1 })
	unknown := answers(t, gone.Post(call), http.StatusNotFound, "")
	if foreign := others.Do(http.MethodPost, stream.Endpoint, call); foreign.Status != unknown.Status || foreign.Body != unknown.Body {
		t.Errorf("a foreign session gets %+v, and an unknown one %+v", foreign, unknown)
	}
	answers(t, s.Client("").Do(http.MethodPost, stream.Endpoint, call), http.StatusUnauthorized, "missing_token")
	stream.Call(roll, d6).Want(t, "ok")
	if len(s.Army.Tasks()) != 0 {
		t.Error("a refused message was carried out")
	}
}

func TestSecretPaths(t *testing.T) {
	s := newSite(t)
	secret, token := s.token("new", "voice", "--secret-path"), s.token("new", "vendor")
	s.serve(testbed.Env{})
	under := func(secret string) *testbed.Client { return testbed.NewClient(t, s.URL+"/k/"+secret, "") }

	lists(t, under(secret).RPC, readOnly)
	stream := under(secret).Open()
	if !strings.HasPrefix(stream.Endpoint, "/k/"+secret+"/messages?") {
		t.Fatalf("the endpoint is %s", stream.Endpoint)
	}
	stream.Via = s.Client("")
	stream.Call(roll, d6).Want(t, "ok")

	pings(t, under(token), http.StatusUnauthorized, "invalid_token")
	pings(t, under(secret+"0"), http.StatusUnauthorized, "invalid_token")
	pings(t, s.Client(secret), http.StatusUnauthorized, "invalid_token")
	for _, misplaced := range []string{secret, token} {
		answers(t, s.Client("").Do(http.MethodPost, "/mcp?token="+misplaced, ping), http.StatusUnauthorized, "token_in_query")
	}
	for _, slip := range []string{"/k/SECRET", "/k/SECRET/", "/k/SECRET/mpc", "/SECRET/mcp", "/K/SECRET/mcp", "/x/k/SECRET/sse", "/mcp/k/SECRET"} {
		answers(t, s.Client("").Do(http.MethodPost, strings.Replace(slip, "SECRET", secret, 1), ping), http.StatusNotFound, "")
	}
	answers(t, under(secret).Do(http.MethodGet, "/mcp", ""), http.StatusMethodNotAllowed, "")

	var next string
	s.applied(func() { next = s.token("rotate", "voice", "--overlap", "0") })
	stream.AwaitEnd()
	pings(t, under(secret), http.StatusUnauthorized, "invalid_token")
	under(next).Call(roll, d6).Want(t, "ok")
}

func TestWrongTokensGet401AndLockNobodyOut(t *testing.T) {
	s := newSite(t)
	token := s.token("new", "vendor")
	s.serve(testbed.Env{})
	guesser := s.Client(token[:len(token)-1])
	for range 100 {
		pings(t, guesser, http.StatusUnauthorized, "invalid_token")
	}
	s.Client(token).Call(roll, d6).Want(t, "ok")
}

func TestAProxysOwnAuthorizationDoesNotHideTheCredential(t *testing.T) {
	s := newSite(t)
	token, secret, other := s.token("new", "vendor"), s.token("new", "voice", "--secret-path"), s.token("new", "other")
	s.serve(testbed.Env{})
	for authorization, status := range map[string]int{
		"Basic dXNlcjpwYXNz":                    http.StatusOK,
		`Digest username="u", realm="r", nc=01`: http.StatusOK,
		"Bearer eyJhbGciOiJFUzI1NiJ9.e30.c2ln":  http.StatusOK,
		"Bearer ${TOKEN}":                       http.StatusOK,
		"Bearer {{token}}":                      http.StatusOK,
		"Bearer <token>":                        http.StatusOK,
		"Bearer undefined":                      http.StatusOK,
		"Bearer " + other:                       http.StatusBadRequest,
	} {
		withKey, withPath := s.Client(""), testbed.NewClient(t, s.URL+"/k/"+secret, "")
		withKey.Header.Set("X-API-Key", token)
		for _, client := range []*testbed.Client{withKey, withPath} {
			client.Header.Set("Authorization", authorization)
			pings(t, client, status, "")
		}
	}
}

func TestAFileWithNoCallerYetIsServed(t *testing.T) {
	s := newSite(t)
	s.save("version: 1\n")
	s.serve(testbed.Env{})
	s.awaitHealth("ok")
	pings(t, s.Client("anything"), http.StatusUnauthorized, "invalid_token")
	var first string
	s.applied(func() { first = s.token("new", "vendor") })
	pings(t, s.Client(first), http.StatusOK, "")
}

func TestAFileCopiedFromAPageIsRead(t *testing.T) {
	s := newSite(t)
	token := s.token("new", "vendor", "--read-only")
	s.save("```yaml\r\n" + strings.NewReplacer(" ", "\u00a0", "\n", "\r\n").Replace(s.text()) + "```\r\n")
	s.token("list")
	s.serve(testbed.Env{})
	lists(t, s.Client(token).RPC, readOnly)
}
