// Package callers tests named callers and OAuth against the built bridge.
package callers

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	roll, d6     = "random_roll", `{"notation":"1d6"}`
	create, milk = "gtd_task_create", `{"title":"Buy milk"}`
	readOnly     = "gtd_task_list gtd_task_search internal_docs_query random_roll"
)

var ping = testbed.Request(1, "ping", "{}")

// A site is a callers file and, after serve, a bridge that has no other credential.
type site struct {
	*testbed.Bridge
	t    *testing.T
	file string
	army *standin.Army
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{t: t, file: filepath.Join(t.TempDir(), "callers.yaml")}
}

func (s *site) serve(env testbed.Env, tasks ...standin.Task) {
	broker := testbed.StartBroker(s.t)
	s.army = broker.StartArmy(standin.Options{Tasks: tasks})
	env["CALLERS_FILE"], env["TOKEN"] = s.file, ""
	s.Bridge = testbed.StartBridge(s.t, broker, env)
}

func (s *site) run(args ...string) testbed.Output {
	return testbed.Run(s.t, testbed.Env{"CALLERS_FILE": s.file}, append([]string{"token"}, args...)...)
}

// token runs `bridge token` and returns its standard output.
func (s *site) token(args ...string) string {
	s.t.Helper()
	out := s.run(args...)
	if out.Code != 0 {
		s.t.Fatalf("%q: %+v", args, out)
	}
	return strings.TrimSuffix(out.Stdout, "\n")
}

func (s *site) text() string {
	text, err := os.ReadFile(s.file)
	must(s.t, err)
	return string(text)
}

// edit saves the file in place, as many editors do.
func (s *site) edit(old, replacement string) {
	s.t.Helper()
	contains(s.t, s.text(), old)
	must(s.t, os.WriteFile(s.file, []byte(strings.Replace(s.text(), old, replacement, 1)), 0o600))
}

// applied makes a change and waits until the bridge has read it.
func (s *site) applied(change func()) {
	s.t.Helper()
	reloads := func() int { return len(s.Log("reloaded", "file", "callers")) }
	before := reloads()
	change()
	testbed.Eventually(s.t, "the change applies", func() bool { return reloads() > before })
}

// disclosesNone looks in everything that the bridge shows its operator.
func (s *site) disclosesNone(secrets ...string) {
	s.t.Helper()
	admin := testbed.NewClient(s.t, s.AdminURL, "")
	var shown string
	for _, page := range []string{"/metrics", "/status.json"} {
		shown += answers(s.t, admin.Do(http.MethodGet, page, ""), http.StatusOK, "").Body
	}
	out := s.Stop()
	for _, secret := range secrets {
		if strings.Contains(shown+out.Stdout+out.Stderr, secret[len(secret)-20:]) {
			s.t.Errorf("%s is disclosed", secret)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func answers(t *testing.T, response testbed.Response, status int, reason string) testbed.Response {
	t.Helper()
	if response.Status != status || reason != "" && response.Reason() != reason {
		t.Fatalf("%d %s; want %d %s", response.Status, response.Body, status, reason)
	}
	return response
}

func pings(t *testing.T, client *testbed.Client, status int, reason string) testbed.Response {
	t.Helper()
	return answers(t, client.Do(http.MethodPost, "/mcp", ping), status, reason)
}

func ends(t *testing.T, result testbed.Result, outcome string) {
	t.Helper()
	if result.Outcome() != outcome {
		t.Fatalf("%s; want %s", result.Text, outcome)
	}
}

func lists(t *testing.T, rpc func(method, params string) testbed.Message, want string) {
	t.Helper()
	var list struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	must(t, json.Unmarshal(rpc("tools/list", "{}").Result, &list))
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	if slices.Sort(names); strings.Join(names, " ") != want {
		t.Errorf("the tools are %q, want %s", names, want)
	}
}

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
	if sent := s.army.Handled(standin.SubjectCreate) + s.army.Handled(standin.SubjectChat); sent != 0 {
		t.Errorf("%d refused calls reached Bot Army", sent)
	}
	stream := s.Client(writer).Connect()
	lists(t, stream.RPC, "gtd_task_create random_roll")
	ends(t, stream.Call(create, milk), "ok")

	// A stream that is already open keeps nothing that the file takes away.
	s.applied(func() { s.edit("gtd_task_create, ", "") })
	lists(t, stream.RPC, roll)
	if reply := stream.RPC("tools/call", `{"name":"gtd_task_create","arguments":{"title":"x"}}`); reply.Error == nil {
		t.Error(reply.Raw)
	}
	s.disclosesNone(reader, writer)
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
	ends(t, stream.Call(roll, d6), "ok")
	if len(s.army.Tasks()) != 0 {
		t.Error("a refused message was carried out")
	}
}

func TestRevokingClosesOnlyThatCallersStreams(t *testing.T) {
	s := newSite(t)
	stays := s.token("new", "stays")
	s.serve(testbed.Env{})
	bystander := s.Client(stays).Connect()
	var goes *testbed.Client
	s.applied(func() { goes = s.Client(s.token("new", "goes")) })
	streams := []*testbed.Stream{goes.Connect(), goes.Open()}

	s.token("revoke", "goes")
	for _, stream := range streams {
		stream.AwaitEnd()
	}
	pings(t, goes, http.StatusUnauthorized, "invalid_token")
	ends(t, bystander.Call(roll, d6), "ok")
}

func TestRotationOverlapsAndThenTheOldTokenExpires(t *testing.T) {
	s := newSite(t)
	first := s.token("new", "vendor")
	s.serve(testbed.Env{})
	old := s.Client(first).Connect()
	var second *testbed.Client
	s.applied(func() { second = s.Client(s.token("rotate", "vendor", "--overlap", "1h")) })
	current := second.Connect()
	ends(t, old.Call(roll, d6), "ok")
	ends(t, current.Call(roll, d6), "ok")

	third := s.Client(s.token("rotate", "vendor", "--overlap", "3s"))
	old.AwaitEnd()
	current.AwaitEnd()
	pings(t, s.Client(first), http.StatusUnauthorized, "expired_token")
	pings(t, second, http.StatusUnauthorized, "expired_token")
	ends(t, third.Call(roll, d6), "ok")
}

func TestABrokenFileKeepsTheLastGoodOne(t *testing.T) {
	s := newSite(t)
	token := s.token("new", "vendor")
	s.serve(testbed.Env{})
	stream := s.Client(token).Connect()
	healthy := func() float64 { return s.Metric("aipi_bridge_last_reload_successful", "file", "callers") }

	s.edit("tools: [all]", "tols: [random_roll]")
	contains(t, s.AwaitLog("reload failed", "file", "callers")["error"], s.file, `line 5: unknown key "tols"`)
	if healthy() != 0 || s.Metric("aipi_bridge_reloads_total", "file", "callers", "result", "failed") == 0 {
		t.Error("the metrics do not show the broken file")
	}
	ends(t, stream.Call(create, milk), "ok")
	if refused := testbed.Run(t, s.Env, "serve", "--dry-run"); refused.Code == 0 || !strings.Contains(refused.Stderr, "line 5") {
		t.Errorf("a dry run: %+v", refused)
	}

	s.applied(func() { s.edit("tols", "tools") })
	lists(t, stream.RPC, roll)
	if healthy() != 1 {
		t.Error("the metrics do not show the repair")
	}
}

func TestHangUpReloadsAndKeepsStreams(t *testing.T) {
	s := newSite(t)
	token := s.token("new", "vendor")
	s.serve(testbed.Env{})
	stream := s.Client(token).Connect()
	s.applied(func() { s.Signal(syscall.SIGHUP) }) // the file is unchanged, so only the signal can cause it
	ends(t, stream.Call(roll, d6), "ok")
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
	ends(t, stream.Call(roll, d6), "ok")

	pings(t, under(token), http.StatusUnauthorized, "invalid_token")
	pings(t, under(secret+"0"), http.StatusUnauthorized, "invalid_token")
	pings(t, s.Client(secret), http.StatusUnauthorized, "invalid_token")
	for _, misplaced := range []string{secret, token} {
		answers(t, s.Client("").Do(http.MethodPost, "/mcp?token="+misplaced, ping), http.StatusUnauthorized, "token_in_query")
	}
	// The slips that people make with such a URL must not put it in the log.
	for _, slip := range []string{"/k/SECRET", "/k/SECRET/", "/k/SECRET/mpc", "/SECRET/mcp", "/K/SECRET/mcp", "/x/k/SECRET/sse", "/mcp/k/SECRET"} {
		answers(t, s.Client("").Do(http.MethodPost, strings.Replace(slip, "SECRET", secret, 1), ping), http.StatusNotFound, "")
	}
	answers(t, under(secret).Do(http.MethodGet, "/mcp", ""), http.StatusMethodNotAllowed, "")

	var next string
	s.applied(func() { next = s.token("rotate", "voice", "--overlap", "0") })
	stream.AwaitEnd()
	pings(t, under(secret), http.StatusUnauthorized, "invalid_token")
	ends(t, under(next).Call(roll, d6), "ok")
	s.disclosesNone(secret, next, token)
}

func TestWrongTokensNeverLockOutAValidOne(t *testing.T) {
	s := newSite(t)
	token := s.token("new", "vendor")
	s.serve(testbed.Env{})
	from := func(address, token string) *testbed.Client {
		client := s.Client(token)
		client.Header.Set("X-Forwarded-For", address)
		return client
	}
	guesser := from("192.0.2.1", token[:len(token)-1])
	var refused testbed.Response
	testbed.Eventually(t, "the address is throttled", func() bool {
		refused = guesser.Do(http.MethodPost, "/mcp", ping)
		return refused.Status != http.StatusUnauthorized
	})
	if answers(t, refused, http.StatusTooManyRequests, "too_many_failures").Header.Get("Retry-After") != "1" {
		t.Error(refused.Header)
	}
	ends(t, from("192.0.2.1", token).Call(roll, d6), "ok")
	pings(t, from("192.0.2.2", "wrong"), http.StatusUnauthorized, "invalid_token")
	s.disclosesNone(token[:len(token)-1])
}

func TestWithoutOAuthNothingIsAdvertised(t *testing.T) {
	s := newSite(t)
	s.token("new", "vendor")
	s.serve(testbed.Env{})
	if challenge := pings(t, s.Client(""), http.StatusUnauthorized, "missing_token").Header.Get("WWW-Authenticate"); challenge != `Bearer realm="aipi-bridge"` {
		t.Error(challenge)
	}
	answers(t, s.Client("").Do(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", ""), http.StatusNotFound, "")
}
