//go:build linux

package setup

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/e2e/testbed"
)

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") + " " }

func TestFlagsAndVariablesWinOverTheFile(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.write(".config/aipi-bridge/token", testbed.Token)
	m.write(settingsFile, "TIMEOUT=3s\nRATE_LIMIT=7\nMAX_CALLS=5\nTOKEN_FILE=token\n")
	testbed.Contains(t, squeeze(m.wantSuccess(m.run(map[string]string{"AIPI_BRIDGE_MCP_RATE_LIMIT": "8", "AIPI_BRIDGE_MCP_TIMEOUT": ""}, "serve", "--dry-run", "--max-calls=6"))),
		"TIMEOUT 3s ", "RATE_LIMIT 8 ", "MAX_CALLS 6 ", "aipi-bridge/token ")
	testbed.Omits(t, m.wantSuccess(m.run(map[string]string{"AIPI_BRIDGE_MCP_TOKEN": testbed.Token}, "serve", "--dry-run")), "aipi-bridge/token")

	m.write(settingsFile, "TOKEN="+testbed.Token+"\n")
	tokenFile := testbed.TempFile(t, testbed.Token)
	testbed.Contains(t, m.succeeds("serve", "--dry-run"), "(set)")
	testbed.Omits(t, m.succeeds("serve", "--dry-run", "--token-file", tokenFile), "(set)")
	testbed.Omits(t, m.wantSuccess(m.run(map[string]string{"AIPI_BRIDGE_MCP_TOKEN_FILE": tokenFile}, "serve", "--dry-run")), "(set)")
}

func TestAMistakeInTheFileIsNamedAndStopsNeitherRevokeNorRemove(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	m.succeeds("connect", "aipi")
	m.started()
	good := m.read(settingsFile)
	for mistake, says := range map[string]string{
		"TIMEOUT=1h": "TIMEOUT", "PORT=x": "PORT", "TZ=Mars/Olympus": "TZ", "TIMEOUTS=5s": "no setting is named TIMEOUTS", `TOKEN="` + testbed.Token: "quote",
	} {
		m.write(settingsFile, strings.Replace(good, "AIPI_BRIDGE_MCP_PORT", "#", 1)+"PORT=19895\n"+mistake)
		for _, refusal := range []string{m.fails("setup"), m.fails("serve", "--dry-run")} {
			testbed.Contains(t, refusal, says, "settings.env, line ")
			testbed.Omits(t, refusal, testbed.Token)
		}
	}
	m.wantStarted("")

	m.write(settingsFile, "oops\n"+good)
	m.succeeds("version")
	m.succeeds("token", "revoke", "aipi")
	testbed.Contains(t, m.succeeds("setup", "--remove"), "Removed")
}

func TestAPasswordIsTakenAsWritten(t *testing.T) {
	t.Parallel()
	for _, password := range []string{"pa$$WORD99", "${pass}<word>%AND%"} {
		broker := testbed.StartBroker(t, func(o *server.Options) { o.Username, o.Password = "bridge", password })
		testbed.StartBridge(t, broker, testbed.Env{"NATS_USER": "bridge", "NATS_PASSWORD": password})
		testbed.StartBridge(t, broker, withSettings(t, "NATS_USER=bridge\nNATS_PASSWORD='"+password+"' # the broker's\n", 0o600))
	}
}

// withSettings returns the variables under which a command finds this settings file.
func withSettings(t *testing.T, text string, mode os.FileMode) testbed.Env {
	t.Helper()
	home := t.TempDir()
	path := filepath.Join(home, settingsFile)
	testbed.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Check(t, os.WriteFile(path, []byte(text), mode))
	testbed.Check(t, os.Chmod(path, mode))
	return testbed.Env{"HOME": home, "TOKEN": testbed.Token}
}

func TestWhatTheFileMayHoldAndWhoMayReadIt(t *testing.T) {
	t.Parallel()
	utf16 := "\xff\xfe" + strings.Join(strings.Split("PORT=1\r\n", ""), "\x00") + "\x00"
	for _, c := range []struct {
		text    string
		mode    os.FileMode
		refusal string
	}{
		{"PORT=1\nNATS_PASSWORD=\n", 0o644, ""},
		{"PORT=1\n", 0o664, "chmod go-w"},
		{utf16, 0o600, ""},
		{"TOKEN=" + testbed.Token, 0o640, ""},
		{"TOKEN=" + testbed.Token, 0o644, "chmod 600"},
		{"NATS_URL=nats://bridge:hunter2@localhost", 0o644, "chmod 600"},
		{"HTTPS_PROXY=http://bridge:hunter2@localhost", 0o604, "chmod 600"},
		{"PORT=1\nexport NATS_USER=a NATS_PASSWORD=hunter2\n", 0o600, "line 2"},
		{"PORT=1\nNATS_USER='a' NATS_PASSWORD='hunter2'\n", 0o600, "line 2"},
		{"PORT=1\nNATS_TOKEN=hunter2RATE_LIMIT=5\n", 0o600, "line 2"},
	} {
		out := testbed.Run(t, withSettings(t, c.text, c.mode), "serve", "--dry-run")
		if (out.Code == 0) != (c.refusal == "") || !strings.Contains(out.Stderr, c.refusal) {
			t.Errorf("%q with mode %o: exit %d, %q; want %q", c.text, c.mode, out.Code, out.Stderr, c.refusal)
		}
		testbed.Omits(t, out.Stdout+out.Stderr, "hunter2", testbed.Token)
	}
}

func TestTheFilesProxyCarriesRequestsToTheIssuer(t *testing.T) {
	t.Parallel()
	var asked testbed.Transcript
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&asked, r.Method, r.Host)
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)
	// Go sends nothing for "localhost" through a proxy, but does for a name under it.
	issuer := strings.Replace(testbed.DeadEnd(t), "127.0.0.1", "login.localhost", 1)
	env := withSettings(t, "HTTPS_PROXY="+proxy.URL+"\nOAUTH_ISSUER=https://"+issuer+"\n", 0o600)
	env["PUBLIC_URL"] = "https://localhost"
	env["CALLERS_FILE"] = testbed.TempFile(t, testbed.CallersFile(map[string]string{"vendor": "tools: all"}))
	testbed.LaunchBridge(t, env)
	testbed.Eventually(t, "the proxy is asked", func() bool { return strings.Contains(asked.String(), "CONNECT "+issuer) })
}

func TestTheServiceFindsATerminalsOwnFolders(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	// As on macOS, one folder is for both configuration and state.
	support := filepath.Join(m.home, "Library", "Application Support")
	env := m.addresses()
	env["XDG_CONFIG_HOME"], env["XDG_STATE_HOME"], env["TZ"] = support, support, "Pacific/Kiritimati"
	m.wantSuccess(m.run(env, "setup"))
	testbed.Contains(t, m.read("Library/Application Support/aipi-bridge/config/settings.env"), "TZ=Pacific/Kiritimati")
	testbed.Contains(t, m.read("Library/Logs/aipi-bridge/aipi-bridge.log"), `+14:00","level":"INFO","msg":"listening"`)
}

func TestTheLogIsBounded(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	logs := filepath.Join(m.home, "logs")
	const megabytes = 40
	// The oldest file is deleted a moment after a new one is begun, so the program waits for that.
	const script = `for i in 1 2 3 4 5 6 7 8; do /usr/bin/head -c 5000000 /dev/zero; /bin/sleep 0.01; done
		for i in $(/usr/bin/seq 200); do set -- "$0"/*; [ $# -le 4 ] && break; /bin/sleep 0.1; done
		echo the end >&2; exit 3`
	out := m.run(nil, "run-logged", filepath.Join(logs, "noisy.log"), "--", "/bin/sh", "-c", script, logs)
	testbed.Contains(t, m.wantFailure(out), "exit status 3")
	var total int64
	for _, entry := range testbed.Must(os.ReadDir(logs)) {
		total += testbed.Must(entry.Info()).Size()
	}
	if total > 20<<20 || !strings.Contains(m.read("logs/noisy.log"), "the end") {
		t.Errorf("of %d MB, the logs keep %d bytes", megabytes, total)
	}
}

func TestADeletedOrRenamedLogComesBack(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	m.wantSuccess(m.firstSetup())
	log := filepath.Join(m.home, "Library/Logs/aipi-bridge/aipi-bridge.log")
	for _, lose := range []func() error{
		func() error { return os.Rename(log, log+".1") },
		func() error { return errors.Join(os.Rename(log, log+".2"), os.WriteFile(log, nil, 0o600)) },
		func() error { return os.RemoveAll(filepath.Dir(log)) },
	} {
		testbed.Check(t, lose())
		m.succeeds("call", "gtd_task_list")
		testbed.Eventually(t, "the call is logged", func() bool {
			text, _ := os.ReadFile(log)
			return strings.Contains(string(text), "gtd_task_list")
		})
	}
}
