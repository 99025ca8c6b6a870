//go:build linux

package setup

import (
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func (m *machine) awaitRefusal(token string) {
	m.t.Helper()
	client := testbed.NewClient(m.t, "http://"+m.local, token)
	testbed.Eventually(m.t, "the token is refused", func() bool {
		return client.Do(http.MethodPost, "/mcp", testbed.Request(1, "ping", "{}")).Status == http.StatusUnauthorized
	})
}

func TestSetupMovesTheSingleTokenIntoTheCallersFile(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(*machine){
		"from a variable": func(m *machine) {
			env := m.addresses()
			env["AIPI_BRIDGE_MCP_TOKEN"] = testbed.Token
			m.wantSuccess(m.run(env, "setup"))
		},
		"from a file that earlier settings name": func(m *machine) {
			settings := "TOKEN_FILE=token\n"
			for name, value := range m.addresses() {
				settings += name + "=" + value + "\n"
			}
			m.write(".config/aipi-bridge/token", testbed.Token)
			m.write(settingsFile, settings)
			m.succeeds("setup")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, systemd)
			setUp(m)
			testbed.Omits(t, m.read(settingsFile)+m.read(callersFile), testbed.Token, "TOKEN")
			testbed.Contains(t, m.succeeds("token", "list"), "\ndefault ")

			next := strings.TrimSpace(m.succeeds("token", "rotate", "default"))
			testbed.NewClient(t, "http://"+m.local, testbed.Token).Call("random_roll", `{"notation":"1d6"}`).Want(t, "ok")
			m.succeeds("token", "revoke", "default")
			m.awaitRefusal(testbed.Token)
			m.awaitRefusal(next)
		})
	}
}

func TestSetupGivesACallersTokenNothingMore(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	env := map[string]string{"AIPI_BRIDGE_MCP_CALLERS_FILE": filepath.Join(m.home, callersFile)}
	token := strings.TrimSpace(m.wantSuccess(m.run(env, "token", "new", "reader", "--read-only")))
	maps.Copy(env, m.addresses())
	env["AIPI_BRIDGE_MCP_TOKEN"] = token
	m.wantSuccess(m.run(env, "setup"))

	testbed.Omits(t, m.read(settingsFile), token)
	tools := string(testbed.NewClient(t, "http://"+m.local, token).RPC("tools/list", "{}").Result)
	testbed.Omits(t, tools, `"name":"gtd_task_create"`)
	m.succeeds("token", "revoke", "reader")
	m.awaitRefusal(token)
}

func TestSetupRestartsABridgeThatWasStartedByHandWithOtherSettings(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	m.write(settingsFile, m.read(settingsFile)+"AIPI_BRIDGE_MCP_TOKEN="+testbed.Token+"\n")
	testbed.Check(t, m.systemctl([]string{"--user", "restart", "aipi-bridge.service"}))
	m.started()

	// This leaves the settings with the very text that the first run wrote.
	m.succeeds("setup")
	m.wantStarted("aipi-bridge")
	m.succeeds("token", "revoke", "default")
	m.awaitRefusal(testbed.Token)
}
