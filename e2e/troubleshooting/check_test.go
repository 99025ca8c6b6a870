package troubleshooting

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/check"
	"aipibridge/internal/standin"
)

func runCheck(t *testing.T, env testbed.Env, args ...string) check.Report {
	t.Helper()
	out := testbed.Run(t, env, append([]string{"check", "--json"}, args...)...)
	var report check.Report
	if err := json.Unmarshal([]byte(out.Stdout), &report); err != nil || report.OK != (out.Code == 0) {
		t.Fatalf("exit %d, %v:\n%s%s", out.Code, err, out.Stdout, out.Stderr)
	}
	testbed.Omits(t, out.Stdout+out.Stderr, testbed.Token, seededTitle)
	return report
}

func steps(report check.Report, status string) (names []string) {
	for _, step := range report.Steps {
		if step.Status == status {
			names = append(names, step.Name)
		}
	}
	return names
}

// wantFirstFailure asserts the first failure of a report.
func wantFirstFailure(t *testing.T, report check.Report, step, cause string) check.Finding {
	t.Helper()
	i := slices.IndexFunc(report.Steps, func(s check.Finding) bool { return s.Status == check.Failed })
	if i < 0 || report.OK || report.Steps[i].Name != step || report.Steps[i].Cause != cause || report.Steps[i].Remedy == "" {
		t.Fatalf("want %q to fail first, with %s:\n%v", step, cause, report.Steps)
	}
	return report.Steps[i]
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func proxyTo(t *testing.T, bridge *testbed.Bridge) http.Handler {
	to, err := url.Parse(bridge.URL)
	testbed.Check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(to)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick answer can close the body while the proxy still reads it.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	})
}

func TestCheckPassesAGoodDeploymentAndChangesNothing(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask()})
	want := []string{
		"reachable", "refuses strangers", "NATS", "handshake /mcp", "handshake /sse",
		"gtd_task_list", "gtd_task_search", "internal_docs_query", "random_roll", "parts",
	}
	for _, endpoint := range []string{"", "/sse", "/mcp"} {
		report := runCheck(t, withToken, rig.URL+endpoint)
		if !report.OK || !report.BridgeUp || !report.BotArmyAnswers || !slices.Equal(steps(report, check.Passed), want) || report.Steps[0].Milliseconds <= 0 {
			t.Errorf("%+v", report)
		}
	}
	for subject, want := range map[string]int{standin.SubjectRoll: 3, standin.SubjectChat: 0, standin.SubjectCreate: 0, standin.SubjectComplete: 0} {
		if got := rig.Army.Handled(subject); got != want {
			t.Errorf("%d requests on %s, want %d", got, subject, want)
		}
	}

	testbed.Contains(t, testbed.Succeeds(t, withToken, "check", "--chat", rig.URL), " ms ", "The bridge is up and Bot Army answers.")
	if n := rig.Army.Handled(standin.SubjectChat); n != 1 {
		t.Errorf("--chat asked %d questions", n)
	}
}

func TestCheckWaitsOutALowRateLimit(t *testing.T) {
	t.Parallel()
	if report := runCheck(t, withToken, testbed.StartRig(t, testbed.Options{Env: testbed.Env{"RATE_LIMIT": "2"}}).URL); !report.OK {
		t.Error(report.Steps)
	}
}

func TestCheckNeverPrintsASecretPath(t *testing.T) {
	t.Parallel()
	callers := testbed.Env{"CALLERS_FILE": filepath.Join(t.TempDir(), "callers.yaml")}
	made := testbed.Succeeds(t, callers, "token", "new", "voice", "--secret-path", "--tools", "random_roll")
	secret := strings.TrimSpace(made)
	rig := testbed.StartRig(t, testbed.Options{Env: callers})

	// The server's own token is set too, as it is in an operator's shell.
	report := runCheck(t, withToken, rig.URL+"/k/"+secret+"/sse")
	if !report.OK || !report.BotArmyAnswers || slices.Contains(steps(report, check.Passed), "gtd_task_list") {
		t.Errorf("%+v", report)
	}
	testbed.Omits(t, fmt.Sprint(report), secret)
	for _, url := range []string{rig.URL + "/k/" + secret + "x/mcp", "http://" + testbed.DeadEnd(t) + "/k/" + secret} {
		out := testbed.Fails(t, "bridge", nil, "check", url)
		testbed.Omits(t, out.Stdout+out.Stderr, secret)
		testbed.Omits(t, testbed.Fails(t, "bridge", nil, "call", url, "random_roll").Stderr, secret)
	}
}

func TestCheckTellsWhyNoBridgeAnswers(t *testing.T) {
	t.Parallel()
	page := func(status int, header, value string) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(header, value)
			w.WriteHeader(status)
			fmt.Fprint(w, "<html>A page</html>")
		})
	}
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	silent := testbed.StartProxy(t, untrusted.Listener.Addr().String())
	silent.Freeze()
	website := page(http.StatusOK, "Content-Type", "text/html")

	for _, c := range []struct{ cause, says, url string }{
		{"unreachable", "ERR_NGROK_3200", page(http.StatusNotFound, "Ngrok-Error-Code", "ERR_NGROK_3200")},
		{"not_a_bridge", "502 Bad Gateway", page(http.StatusBadGateway, "Server", "nginx")},
		{"not_a_bridge", "401", page(http.StatusUnauthorized, "WWW-Authenticate", "Basic")},
		{"not_a_bridge", "302", page(http.StatusFound, "Location", website)},
		{"not_a_bridge", "text/html", website},
		{"not_a_bridge", "400", strings.Replace(untrusted.URL, "https:", "http:", 1)},
		{"unreachable", "certificate", untrusted.URL},
		{"unreachable", "HTTP response to HTTPS client", strings.Replace(website, "http:", "https:", 1)},
		{"unreachable", "connection refused", "http://" + testbed.ClosedPort(t)},
		{"unreachable", "The connection to", "http://" + testbed.DeadEnd(t)},
	} {
		report := runCheck(t, withToken, c.url)
		testbed.Contains(t, wantFirstFailure(t, report, "reachable", c.cause).Detail, c.says)
		if report.BridgeUp || len(report.Steps) != 1 {
			t.Errorf("%+v", report)
		}
	}
	wantFirstFailure(t, runCheck(t, withToken, "--timeout=50ms", silent.Addr), "reachable", "no_answer")
}

func TestCheckSendsNoCredentialToAServerThatDoesNotRefuseAsABridgeDoes(t *testing.T) {
	t.Parallel()
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || strings.Contains(r.URL.Path, "SECRET") {
			t.Errorf("%s came with a credential", r.URL)
		}
		if r.URL.Path != "/health" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"status":"ok"}`)
	})
	for _, url := range []string{other, other + "/k/SECRET"} {
		wantFirstFailure(t, runCheck(t, withToken, url), "refuses strangers", "not_a_bridge")
	}
}

func TestCheckBlamesTheCredentialOrThePath(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask()})
	wantFirstFailure(t, runCheck(t, nil, rig.URL), "handshake /mcp", "no_token")
	wantFirstFailure(t, runCheck(t, withToken, rig.URL+"/elsewhere"), "reachable", "refused")
	wrong := testbed.Env{"TOKEN": "not-the-token-0123456789"}
	report := runCheck(t, wrong, rig.URL)
	wantFirstFailure(t, report, "handshake /mcp", "wrong_token")
	if !report.BridgeUp || len(steps(report, check.Failed)) != 1 {
		t.Errorf("%+v", report)
	}
	testbed.Contains(t, testbed.Fails(t, "follow the first remedy", wrong, "check", rig.URL).Stdout, "FAILED", "wrong_token", "Remedy: ", "AIPI_BRIDGE_MCP_TOKEN")
}

func TestCheckBlamesTheProxy(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask()})
	proxy := proxyTo(t, rig.Bridge)
	altering := func(alter func(*http.Request)) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			alter(r)
			proxy.ServeHTTP(w, r)
		})
	}
	// diverting sends one path somewhere other than the bridge.
	diverting := func(path string, to http.Handler) string {
		routes := http.NewServeMux()
		routes.Handle("/", proxy)
		routes.Handle(path, to)
		return serve(t, routes.ServeHTTP)
	}

	strips := altering(func(r *http.Request) { r.Header.Del("Authorization") })
	wantFirstFailure(t, runCheck(t, withToken, strips), "handshake /mcp", "no_token")

	for _, open := range []string{"/sse", "/mcp"} {
		adds := altering(func(r *http.Request) {
			if r.URL.Path == open {
				r.Header.Set("Authorization", "Bearer "+testbed.Token)
			}
		})
		wantFirstFailure(t, runCheck(t, withToken, adds), "refuses strangers", "open_door")
	}

	underPrefix := serve(t, http.StripPrefix("/bridge", proxy).ServeHTTP)
	testbed.Contains(t, wantFirstFailure(t, runCheck(t, withToken, underPrefix+"/bridge"), "handshake /sse", "not_a_bridge").Remedy, "PUBLIC_URL")

	unrelatedReplica := diverting("/messages", proxyTo(t, testbed.StartBridge(t, rig.Broker, nil)))
	testbed.Contains(t, wantFirstFailure(t, runCheck(t, withToken, unrelatedReplica), "handshake /sse", "refused").Remedy, "CLUSTER_SECRET")

	if report := runCheck(t, withToken, diverting("/health", http.NotFoundHandler())); !report.OK || !report.BridgeUp {
		t.Errorf("a proxy may keep /health private: %v", report.Steps)
	}
}

func TestCheckFindsAProxyThatBuffers(t *testing.T) {
	t.Parallel()
	proxy := proxyTo(t, testbed.StartRig(t, testbed.Options{Army: oneTask()}).Bridge)
	buffering := serve(t, func(w http.ResponseWriter, r *http.Request) {
		// The wrapper hides Flush.
		proxy.ServeHTTP(struct{ http.ResponseWriter }{w}, r)
	})
	report := runCheck(t, withToken, "--timeout=6s", buffering)
	testbed.Contains(t, wantFirstFailure(t, report, "handshake /sse", "no_answer").Remedy, "buffering")
	if !report.BotArmyAnswers {
		t.Errorf("/mcp should still work: %v", report.Steps)
	}
}

func TestCheckTellsTheBridgeFromBotArmy(t *testing.T) {
	t.Parallel()
	wantBotArmyFault := func(bridge *testbed.Bridge, step, cause string) check.Finding {
		t.Helper()
		report := runCheck(t, withToken, bridge.URL)
		if !report.BridgeUp || report.BotArmyAnswers {
			t.Errorf("%+v", report)
		}
		return wantFirstFailure(t, report, step, cause)
	}
	wantBotArmyFault(testbed.LaunchBridge(t, nil), "NATS", "nats_down")

	developmentBroker := testbed.StartBroker(t)
	testbed.Contains(t, wantBotArmyFault(testbed.StartBridge(t, developmentBroker, nil), "gtd_task_list", "tool_failed").Remedy, "4223")

	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Absent: []string{standin.SubjectDocs}}})
	wantBotArmyFault(rig.Bridge, "internal_docs_query", "tool_failed")
	rig.Army.Intercept(standin.SubjectList, standin.Replace(`{"ok":true}`))
	testbed.Contains(t, wantBotArmyFault(rig.Bridge, "gtd_task_list", "tool_failed").Detail, "bad_reply")

	rig = testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": "2s"}})
	rig.Army.Intercept(standin.SubjectList, standin.Drop)
	testbed.Contains(t, wantBotArmyFault(rig.Bridge, "gtd_task_list", "tool_failed").Detail, "timeout")

	rig = testbed.StartRig(t, testbed.Options{Army: standin.Options{Conditions: standin.Conditions{TaskBotDown: true}}})
	testbed.Contains(t, wantBotArmyFault(rig.Bridge, "gtd_task_list", "tool_failed").Detail, "the bot behind it is not running")
}

func TestCheckSaysOnlyWhatItLearnt(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	for _, env := range []testbed.Env{nil, {"TOKEN": testbed.Token + "x"}} {
		out := testbed.Fails(t, "failed", env, "check", rig.URL)
		testbed.Omits(t, out.Stdout+out.Stderr, "Bot Army")
	}
}

func TestCheckWithOnlyVariablesFindsThisMachinesBridge(t *testing.T) {
	t.Parallel()
	certFile, keyFile := testbed.Certificate(t)
	env := testbed.Env{"TLS_CERT_FILE": certFile, "TLS_KEY_FILE": keyFile, "TOKEN": testbed.Token}
	rig := testbed.StartRig(t, testbed.Options{Env: env, NoWait: true})
	rig.AwaitLog("nats connected")
	_, env["PORT"], _ = strings.Cut(rig.Addr, ":")
	if report := runCheck(t, env); !report.BotArmyAnswers || !report.OK {
		t.Error(report.Steps)
	}
}

func TestCheckReportsADegradedPartAndDoesNotBlameNATS(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"kitchen": "tools: all"}})
	testbed.Check(t, os.WriteFile(rig.Env["CALLERS_FILE"], []byte("version: [\n"), 0o600))
	rig.AwaitLog("reload failed")
	report := runCheck(t, withToken, rig.URL)
	testbed.Contains(t, wantFirstFailure(t, report, "parts", "degraded").Remedy, "token list")
	if !report.BotArmyAnswers {
		t.Error(report.Steps)
	}
	rig.Broker.Stop()
	rig.AwaitLog("nats disconnected")
	if failed := steps(runCheck(t, withToken, rig.URL), check.Failed); !slices.Equal(failed, []string{"NATS", "parts"}) {
		t.Errorf("%q failed", failed)
	}
}

func TestCheckReportsAnIssuerThatTheBridgeCannotUse(t *testing.T) {
	t.Parallel()
	env := testbed.StartIssuer(t).Env(t, "https://bridge.localhost")
	env["CALLERS_FILE"] = testbed.TempFile(t, testbed.CallersFile(map[string]string{"kitchen": "tools: all"}))
	if report := runCheck(t, withToken, testbed.StartRig(t, testbed.Options{Env: env}).URL); !report.OK {
		t.Error(report.Steps)
	}
	env["OAUTH_ISSUER"] = serve(t, http.NotFound)
	rig := testbed.StartRig(t, testbed.Options{Env: env})
	rig.AwaitLog("degraded", "part", "issuer")
	report := runCheck(t, withToken, rig.URL)
	testbed.Contains(t, wantFirstFailure(t, report, "parts", "degraded").Remedy, "OAUTH_ISSUER")
	if !report.BotArmyAnswers {
		t.Errorf("tokens go on working: %v", report.Steps)
	}
}
