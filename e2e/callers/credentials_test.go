package callers

import (
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestACallerSeesAndUsesOnlyItsTools(t *testing.T) {
	s := newRig(t)
	reader, writer := s.Callers.Token("new", "reader", "--read-only"), s.Callers.Token("new", "writer", "--tools", "random_roll, gtd_task_create")
	s.ServeCallers(nil)
	for _, rpc := range []func(string, string) testbed.Message{s.Client(reader).RPC, s.Client(reader).Connect().RPC} {
		testbed.WantTools(t, rpc, readOnly)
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
	testbed.WantTools(t, stream.RPC, "gtd_task_create random_roll")
	stream.Call(create, milk).Want(t, "ok")

	// A stream that is already open keeps nothing that the file takes away.
	s.Applied(func() { s.Callers.Edit("gtd_task_create, ", "") })
	testbed.WantTools(t, stream.RPC, roll)
	if reply := stream.RPC("tools/call", `{"name":"gtd_task_create","arguments":{"title":"x"}}`); reply.Error == nil {
		t.Error(reply.Raw)
	}
}

func TestASessionDoesNotExistForAnotherCaller(t *testing.T) {
	s := newRig(t)
	owner, other := s.Callers.Token("new", "owner"), s.Callers.Token("new", "other")
	s.ServeCallers(nil)
	stream, others := s.Client(owner).Connect(), s.Client(other)
	call := testbed.CallRequest(99, create, milk)

	gone := others.Connect()
	gone.Close()
	testbed.Eventually(t, "the closed stream is gone", func() bool { return s.Metric("aipi_bridge_sessions") == 1 })
	unknown := gone.Post(call).Want(t, http.StatusNotFound, "")
	if foreign := others.Do(http.MethodPost, stream.Endpoint, call); foreign.Status != unknown.Status || foreign.Body != unknown.Body {
		t.Errorf("a foreign session gets %+v, and an unknown one %+v", foreign, unknown)
	}
	s.Client("").Do(http.MethodPost, stream.Endpoint, call).Want(t, http.StatusUnauthorized, "missing_token")
	stream.Call(roll, d6).Want(t, "ok")
	if len(s.Army.Tasks()) != 0 {
		t.Error("a refused message was carried out")
	}
}

func TestSecretPaths(t *testing.T) {
	s := newRig(t)
	secret, token := s.Callers.Token("new", "voice", "--secret-path"), s.Callers.Token("new", "vendor")
	s.ServeCallers(nil)
	under := func(secret string) *testbed.Client { return testbed.NewClient(t, s.URL+"/k/"+secret, "") }

	testbed.WantTools(t, under(secret).RPC, readOnly)
	stream := under(secret).Open()
	if !strings.HasPrefix(stream.Endpoint, "/k/"+secret+"/messages?") {
		t.Fatalf("the endpoint is %s", stream.Endpoint)
	}
	stream.Via = s.Client("")
	stream.Call(roll, d6).Want(t, "ok")

	under(token).Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	under(secret+"0").Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	s.Client(secret).Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	for _, misplaced := range []string{secret, token} {
		s.Client("").Do(http.MethodPost, "/mcp?token="+misplaced, ping).Want(t, http.StatusUnauthorized, "token_in_query")
	}
	for _, slip := range []string{"/k/SECRET", "/k/SECRET/", "/k/SECRET/mpc", "/SECRET/mcp", "/K/SECRET/mcp", "/x/k/SECRET/sse", "/mcp/k/SECRET"} {
		s.Client("").Do(http.MethodPost, strings.Replace(slip, "SECRET", secret, 1), ping).Want(t, http.StatusNotFound, "")
	}
	under(secret).Do(http.MethodGet, "/mcp", "").Want(t, http.StatusMethodNotAllowed, "")

	var next string
	s.Applied(func() { next = s.Callers.Token("rotate", "voice", "--overlap", "0") })
	stream.AwaitEnd()
	under(secret).Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	under(next).Call(roll, d6).Want(t, "ok")
}

func TestWrongTokensGet401AndLockNobodyOut(t *testing.T) {
	s := newRig(t)
	token := s.Callers.Token("new", "vendor")
	s.ServeCallers(nil)
	guesser := s.Client(token[:len(token)-1])
	for range 100 {
		guesser.Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	}
	s.Client(token).Call(roll, d6).Want(t, "ok")
}

func TestAProxysOwnAuthorizationDoesNotHideTheCredential(t *testing.T) {
	s := newRig(t)
	token, secret, other := s.Callers.Token("new", "vendor"), s.Callers.Token("new", "voice", "--secret-path"), s.Callers.Token("new", "other")
	s.ServeCallers(nil)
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
			client.Ping().Want(t, status, "")
		}
	}
}

func TestAFileWithNoCallerYetIsServed(t *testing.T) {
	s := newRig(t)
	s.Callers.Save("version: 1\n")
	s.ServeCallers(nil)
	s.AwaitHealth("ok")
	s.Client("anything").Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	var first string
	s.Applied(func() { first = s.Callers.Token("new", "vendor") })
	s.Client(first).Ping().Want(t, http.StatusOK, "")
}

func TestAFileCopiedFromAPageIsRead(t *testing.T) {
	s := newRig(t)
	token := s.Callers.Token("new", "vendor", "--read-only")
	s.Callers.Save("```yaml\r\n" + strings.NewReplacer(" ", "\u00a0", "\n", "\r\n").Replace(s.Callers.Text()) + "```\r\n")
	s.Callers.Token("list")
	s.ServeCallers(nil)
	testbed.WantTools(t, s.Client(token).RPC, readOnly)
}
