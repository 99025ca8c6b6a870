//go:build linux

package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") + " " }

func TestFlagsAndVariablesWinOverTheFile(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.write(".config/aipi-bridge/token", testbed.Token)
	m.write(settingsFile, "TIMEOUT=3s\nRATE_LIMIT=7\nMAX_CALLS=5\nTOKEN_FILE=token\n")
	contains(t, squeeze(m.wantSuccess(m.run(map[string]string{"AIPI_BRIDGE_MCP_RATE_LIMIT": "8", "AIPI_BRIDGE_MCP_TIMEOUT": ""}, "serve", "--dry-run", "--max-calls=6"))),
		"TIMEOUT 3s ", "RATE_LIMIT 8 ", "MAX_CALLS 6 ", "aipi-bridge/token ")
	omits(t, m.wantSuccess(m.run(map[string]string{"AIPI_BRIDGE_MCP_TOKEN": testbed.Token}, "serve", "--dry-run")), "aipi-bridge/token")

	m.write(settingsFile, "TOKEN="+testbed.Token+"\n")
	tokenFile := testbed.TempFile(t, testbed.Token)
	contains(t, m.succeeds("serve", "--dry-run"), "(set)")
	omits(t, m.succeeds("serve", "--dry-run", "--token-file", tokenFile), "(set)")
	omits(t, m.wantSuccess(m.run(map[string]string{"AIPI_BRIDGE_MCP_TOKEN_FILE": tokenFile}, "serve", "--dry-run")), "(set)")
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
			contains(t, refusal, says, "settings.env, line ")
			omits(t, refusal, testbed.Token)
		}
	}
	m.wantStarted("")

	m.write(settingsFile, "oops\n"+good)
	m.succeeds("version")
	m.succeeds("token", "revoke", "aipi")
	contains(t, m.succeeds("setup", "--remove"), "Removed")
}

func TestTheServiceFindsATerminalsOwnFolders(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	// As on macOS, one folder is for both configuration and state.
	support := filepath.Join(m.home, "Library", "Application Support")
	env := m.addresses()
	env["XDG_CONFIG_HOME"], env["XDG_STATE_HOME"], env["TZ"] = support, support, "Pacific/Kiritimati"
	m.wantSuccess(m.run(env, "setup"))
	contains(t, m.read("Library/Application Support/aipi-bridge/config/settings.env"), "TZ=Pacific/Kiritimati")
	contains(t, m.read("Library/Logs/aipi-bridge/aipi-bridge.log"), `+14:00","level":"INFO","msg":"listening"`)
}

func TestTheLogIsBounded(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	logs := filepath.Join(m.home, "logs")
	const megabytes = 40
	out := m.run(nil, "run-logged", filepath.Join(logs, "noisy.log"), "--", "/bin/sh", "-c",
		"for i in 1 2 3 4 5 6 7 8; do /usr/bin/head -c 5000000 /dev/zero; /bin/sleep 0.01; done; echo the end >&2; exit 3")
	contains(t, m.wantFailure(out), "exit status 3")
	var total int64
	for _, entry := range testbed.Must(os.ReadDir(logs)) {
		total += testbed.Must(entry.Info()).Size()
	}
	// The oldest file is deleted a moment after a new one is begun.
	if total > 25<<20 || !strings.Contains(m.read("logs/noisy.log"), "the end") {
		t.Errorf("of %d MB, the logs keep %d bytes", megabytes, total)
	}
}
