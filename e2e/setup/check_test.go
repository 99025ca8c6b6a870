//go:build linux

package setup

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestCheckShowsTheAgentsOwnLastError(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	const tooOld = "Your ngrok-agent version is too old. ERR_NGROK_121"
	m.cloud.with(func() { m.cloud.agentError = tooOld })
	for _, printed := range []string{m.wantFailure(m.firstSetup("--domain", domain)), m.fails("check")} {
		testbed.Contains(t, printed, "service_down", tooOld)
		testbed.Omits(t, printed, authtoken)
	}

	// The agent starts its tunnel, loses it, and goes on running.
	m.cloud.with(func() {
		m.cloud.agentError = ""
		m.cloud.laterError = "the account is suspended"
		m.cloud.pageError = "ERR_NGROK_3200"
	})
	for _, printed := range []string{m.fails("setup"), m.fails("check")} {
		testbed.Contains(t, printed, "ERR_NGROK_3200", "failed to reconnect session: the account is suspended")
		testbed.Omits(t, printed, authtoken, tooOld, "service_down")
	}

	m.cloud.with(func() { m.cloud.pageError = "" })
	testbed.Omits(t, m.succeeds("check"), "suspended")
	testbed.Check(t, m.systemctl([]string{"--user", "stop", "aipi-bridge.service"}))
	stopped := m.fails("check")
	testbed.Contains(t, stopped, "service_down", "unreachable")
	testbed.Omits(t, stopped, "tunnel reachable")
}

func TestCheckSaysWhenItCouldNotAskTheServiceManager(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	m.services.mu.Lock()
	m.noSession = true
	m.services.mu.Unlock()
	printed := m.succeeds("check")
	testbed.Contains(t, printed, "could not ask", "failed to connect to bus")
	testbed.Omits(t, printed, "not running")
}

func TestCheckNamesTheBridgesTimeZoneAndNotTheTerminals(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	m.write(settingsFile, m.read(settingsFile)+"TZ=Asia/Tokyo\n")
	m.succeeds("setup")
	testbed.Contains(t, m.wantSuccess(m.run(map[string]string{"TZ": "Europe/Paris"}, "check")), "Asia/Tokyo", "+09:00")
}

func TestCheckSaysWhenSetupIsDueAndNamesADeadBroker(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	settings := m.read(settingsFile)
	dead := testbed.ClosedPort(t)
	m.write(settingsFile, settings+"NATS_URL=nats://owner:thePassword@"+dead+"\n")
	testbed.Contains(t, m.fails("check"), "setup_due", "`aipi-bridge setup`")
	for _, printed := range []string{m.fails("setup"), m.fails("check")} {
		testbed.Contains(t, printed, "nats_down", dead)
		testbed.Omits(t, printed, "setup_due", "thePassword")
	}
}

func TestCheckSaysThatSetupIsDueForANewProgram(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	newer := append(testbed.Must(os.ReadFile(m.program)), "a later release"...)
	// Another process writes it, so that no child of this one can hold the file open.
	m.write("newer", string(newer))
	testbed.Check(t, exec.Command("cp", filepath.Join(m.home, "newer"), m.program).Run())
	testbed.Contains(t, m.fails("check"), "setup_due")
	m.succeeds("setup")
	m.succeeds("check")
}

func TestSetupsTokensGoOnlyToTheRecordedURLs(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	env := m.addresses()
	env["AIPI_BRIDGE_MCP_TOKEN"] = testbed.Token
	m.wantSuccess(m.run(env, "setup", "--domain", domain))
	testbed.NewClient(t, "http://"+m.local, testbed.Token).Call("random_roll", `{"notation":"1d6"}`).Want(t, "ok")
	testbed.Omits(t, strings.Join(m.called("ngrok start")[0].Env, "\n"), testbed.Token, "NATS_URL")

	// This one answers just as the bridge does.
	var requests, credentials atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(testbed.Must(url.Parse("http://" + m.local)))
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		credentials.Add(int32(len(r.Header.Values("Authorization"))))
		proxy.ServeHTTP(w, r)
	}))
	defer elsewhere.Close()
	host, port, _ := strings.Cut(elsewhere.Listener.Addr().String(), ":")
	moved := map[string]string{"AIPI_BRIDGE_MCP_HOST": host, "AIPI_BRIDGE_MCP_PORT": port}
	for _, out := range []testbed.Output{
		m.run(nil, "check", elsewhere.URL), m.run(nil, "call", elsewhere.URL, "gtd_task_list"),
		m.run(moved, "check"), m.run(moved, "call", "gtd_task_list"),
	} {
		testbed.Contains(t, m.wantFailure(out), "no_token")
	}
	m.wantSuccess(m.run(map[string]string{"AIPI_BRIDGE_MCP_PUBLIC_URL": elsewhere.URL}, "check"))
	if requests.Load() == 0 || credentials.Load() != 0 {
		t.Errorf("%d of %d requests elsewhere had a credential", credentials.Load(), requests.Load())
	}

	m.succeeds("call", m.local+"/mcp", "gtd_task_list")
	m.succeeds("check", domain)
	testbed.Contains(t, m.fails("call", domain, "gtd_task_create", "title=Through the tunnel"), "unknown_tool")
	m.cloud.with(func() {
		if seen := slices.Compact(m.cloud.credentials); !slices.Equal(seen, []string{"Bearer " + strings.TrimSpace(m.read(tunnelToken))}) {
			t.Errorf("the tunnel has seen %q", seen)
		}
	})
}

func TestSetupReplacesItsOwnRevokedTokenAndKeepsTheCallersTools(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	m.succeeds("token", "set", "bridge-cli", "--read-only")
	m.succeeds("token", "revoke", "bridge-cli")
	testbed.Eventually(t, "the token is refused", func() bool { return m.run(nil, "call", "gtd_task_list").Code != 0 })
	testbed.Contains(t, m.fails("check"), "wrong_token", "Run `aipi-bridge setup`")
	testbed.Omits(t, m.succeeds("setup"), "FAILED")
	m.succeeds("call", "gtd_task_list")
	testbed.Contains(t, m.fails("call", "gtd_task_create", "title=No"), "unknown_tool")
}

func TestCallTakesEveryArgumentWithNoURL(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	m.wantSuccess(m.firstSetup())
	m.succeeds("call", "gtd_task_create", "title=Call a.example: 5/6", "priority=high", "labels=home", "context=phone", "due_date=tomorrow")
	m.succeeds("call", "gtd_task_create", "title=Another")
	found := m.succeeds("call", "gtd_task_list", "priority=high", "label=home", "context=phone", "due_by=in 3 days")
	testbed.Contains(t, found, "Call a.example")
	testbed.Omits(t, found, "Another")
	testbed.Contains(t, m.succeeds("call", "gtd_task_complete", "title=another"), "Another")
	testbed.Contains(t, m.fails("call", "title=x"), "name a tool")
	testbed.Contains(t, m.fails("call", "", "gtd_task_list"), "the URL is empty")
	testbed.Contains(t, m.fails("call", "gtd_task_update"), "unknown_tool")
}

func TestCheckBlamesAFaultyCallersFileAndNotTheToken(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	m.write(callersFile, m.read(callersFile)+"  [")
	m.awaitRefusal(strings.TrimSpace(m.read(cliToken)))
	printed := m.fails("check")
	testbed.Contains(t, printed, "degraded", "Correct or restore it")
	testbed.Omits(t, printed, "wrong_token")
}
