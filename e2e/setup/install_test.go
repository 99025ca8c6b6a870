//go:build linux

package setup

import (
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/deploy/ngrok"
	"aipibridge/e2e/testbed"
)

func (m *machine) wantStarted(want string) {
	m.t.Helper()
	if got := m.started(); got != want {
		m.t.Errorf("started %q, want %q", got, want)
	}
}

func (m *machine) wantFiles(want map[string]string) {
	m.t.Helper()
	if got := m.files(); !maps.Equal(got, want) {
		m.t.Errorf("the files are %v\nwant %v", got, want)
	}
}

func TestRunningAgainChangesOnlyWhatWasAsked(t *testing.T) {
	underEachManager(t, func(t *testing.T, m *machine) {
		m.wantSuccess(m.firstSetup("--domain", "HTTPS://"+domain+"/sse"))
		m.wantStarted("aipi-bridge aipi-bridge-tunnel")
		agent := strings.NewReplacer("NAME.ngrok-free.app", domain, "127.0.0.1:39895", m.local).Replace(ngrok.Config)
		if got := m.read(agentFile); got != agent {
			t.Errorf("the agent's configuration is not that of deploy/ngrok:\n%s", got)
		}
		vendor := copyFrom(t, m.succeeds("connect", "aipi"))

		before := m.files()
		m.succeeds("setup")
		testbed.Contains(t, m.wantSuccess(m.run(map[string]string{"AIPI_BRIDGE_MCP_TIMEOUT": "3s"}, "setup", "--domain", domain)), "TIMEOUT, which the service does not see")
		m.wantFiles(before)
		m.wantStarted("")

		settings := "# mine\n" + strings.Replace(m.read(settingsFile), domain, domain+"  # the free one", 1) + "export RATE_LIMIT = '50' # for the kitchen"
		m.write(settingsFile, settings)
		m.succeeds("setup")
		m.wantStarted("aipi-bridge")

		agent += "\n# also mine\n"
		m.write(agentFile, agent)
		const moved = "moved.localhost"
		m.succeeds("setup", "--domain", moved)
		m.wantStarted("aipi-bridge aipi-bridge-tunnel")
		for name, want := range map[string]string{settingsFile: settings, agentFile: agent} {
			if got := m.read(name); got != strings.Replace(want, domain, moved, 1) {
				t.Errorf("%s has changed in more than its domain:\n%s", name, got)
			}
		}
		vendor.URL = "https://" + moved + "/mcp"
		m.wantCreate(vendor, "The same key")

		definition := map[bool]string{true: ".config/systemd/user/aipi-bridge.service", false: "Library/LaunchAgents/local.aipi-bridge.plist"}[len(m.called(systemd)) > 0]
		edited := m.read(definition) + "\n"
		m.write(definition, edited)
		testbed.Contains(t, m.succeeds("setup"), "has been edited")
		if m.read(definition) != edited {
			t.Error("the edit to the service's definition is lost")
		}
	})
}

func TestRemoveLeavesTheData(t *testing.T) {
	underEachManager(t, func(t *testing.T, m *machine) {
		m.wantSuccess(m.firstSetup("--domain", domain))
		vendor := copyFrom(t, m.succeeds("connect", "aipi"))
		m.wantCreate(vendor, "Before")
		data := m.files()
		testbed.Contains(t, m.succeeds("setup", "--remove", "--dry-run"), "Would remove")
		m.wantFiles(data)

		m.succeeds("setup", "--remove")
		maps.DeleteFunc(data, func(name, _ string) bool {
			return strings.HasSuffix(name, ".service") || strings.HasSuffix(name, ".plist")
		})
		for name := range m.files() {
			if _, kept := data[name]; !kept {
				t.Errorf("%s is left", name)
			}
			delete(data, name)
		}
		if running := m.runningCount(); running > 0 || len(data) > 0 {
			t.Errorf("%d services run, and these are gone: %v", running, data)
		}
		m.started()
		testbed.Check(t, m.reboot())
		m.wantStarted("")
		testbed.Contains(t, m.succeeds("setup", "--remove"), "No service is installed")

		m.succeeds("setup")
		m.wantCreate(vendor, "After")
	})
}

func TestADryRunAndARefusedRunWriteNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	before := m.files()
	login := strings.Replace(m.Broker.URL, "://", "://bridge:hunter2hunter2@", 1)
	planned := m.wantSuccess(m.firstSetup("--dry-run", "--domain", domain, "--nats-url", login))
	testbed.Contains(t, planned, "Would write", "settings.env", "ngrok.yml", "Would start the service aipi-bridge-tunnel")
	testbed.Omits(t, planned, "hunter2")

	for says, args := range map[string][]string{
		"--domain must be":    {"--domain", authtoken},
		"with no port":        {"--domain", domain + ":8443"},
		"--domain is empty":   {"--domain", ""},
		"NATS_URL":            {"--nats-url", "ssl://bridge:hunter2hunter2@127.0.0.1:1"},
		"must be one line":    {"--nats-url", "nats://127.0.0.1:1\nTOKEN=x"},
		"be used together":    {"--remove", "--domain", domain},
		"--nats-url is empty": {"--nats-url", " "},
	} {
		refusal := m.wantFailure(m.firstSetup(args...))
		testbed.Contains(t, refusal, says)
		testbed.Omits(t, refusal, "hunter2", authtoken)
	}
	if os.Geteuid() == 0 {
		underSudo := m.addresses()
		underSudo["SUDO_USER"] = "owner"
		testbed.Contains(t, m.wantFailure(m.run(underSudo, "setup")), "without sudo")
	}
	m.wantFiles(before)
	m.wantStarted("")
}

func TestWithoutADomainThereIsNoTunnel(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.refuseLinger = true
	testbed.Contains(t, m.wantSuccess(m.firstSetup()), "--domain NAME.ngrok-free.app", "sudo loginctl enable-linger")
	m.wantStarted("aipi-bridge")
	testbed.Omits(t, m.succeeds("check"), "tunnel")
	testbed.Contains(t, m.succeeds("connect", "aipi"), "http://"+m.local+"/mcp", "works only on this machine")
}

func TestWithNoServiceItSaysWhatToRun(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	testbed.Check(t, os.Remove(filepath.Join(m.bin, systemd)))
	testbed.Contains(t, m.wantFailure(m.firstSetup()), "--no-service")
	printed := m.wantSuccess(m.firstSetup("--no-service", "--domain", domain))

	// Each printed command is run by a shell, in the folder with the awkward name.
	for line := range strings.Lines(printed) {
		if strings.HasPrefix(line, "    ") {
			shell := m.command(nil)
			shell.Path, shell.Args = "/bin/sh", []string{"sh", "-c", "exec " + line}
			testbed.Start(t, shell)
		}
	}
	testbed.Eventually(t, "the check passes", func() bool { return m.run(nil, "check").Code == 0 })
	testbed.Contains(t, m.succeeds("check"), "not installed", "Vendors reach it")
}

func TestItSaysHowToGetNgrokAndItsAuthtoken(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	agent, elsewhere := filepath.Join(m.bin, "ngrok"), filepath.Join(m.bin, "absent")
	testbed.Check(t, os.Rename(agent, elsewhere))
	testbed.Check(t, os.RemoveAll(filepath.Join(m.home, ".config/ngrok")))
	testbed.Contains(t, m.wantFailure(m.firstSetup("--domain", domain)), "https://ngrok.com/download", "`aipi-bridge setup` again")
	m.wantStarted("aipi-bridge")

	testbed.Check(t, os.Rename(elsewhere, agent))
	testbed.Contains(t, m.fails("setup"), "ngrok config add-authtoken")
	m.write("Library/Application Support/ngrok/ngrok.yml", "version: 3\nagent: {authtoken: "+authtoken+"}\n")
	testbed.Contains(t, m.succeeds("setup"), "Vendors reach it")
	m.wantStarted("aipi-bridge-tunnel")
}

func TestAServiceThatCannotStartIsAFailureWithItsCause(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	squatter := testbed.Must(net.Listen("tcp", m.admin))
	testbed.Contains(t, m.wantFailure(m.firstSetup()), "service_failed", "address already in use", "aipi-bridge.log")
	squatter.Close()
	m.succeeds("setup")
}

func TestAnInstalledProgramIsNotCopied(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	installed := filepath.Join(m.bin, "aipi-bridge")
	testbed.Check(t, os.Symlink(m.program, installed))
	m.program = installed
	testbed.Contains(t, m.wantSuccess(m.firstSetup()), "Next: aipi-bridge connect aipi")
	testbed.Contains(t, m.read(".config/systemd/user/aipi-bridge.service"), `ExecStart="`+installed+`"`)
	if _, copied := m.files()[".local/bin/aipi-bridge"]; copied {
		t.Error("an upgrade of the installed program would not reach the service")
	}
}

func TestOutOfSystemdsReachNothingCountsAsInstalledOrRemoved(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	setSession := func(reachable bool) {
		m.services.mu.Lock()
		defer m.services.mu.Unlock()
		m.noSession = !reachable
	}
	setSession(false)
	testbed.Contains(t, m.wantFailure(m.firstSetup()), "not su or sudo", "--no-service")
	testbed.Contains(t, m.fails("check"), "not installed")

	setSession(true)
	m.succeeds("setup")
	setSession(false)
	testbed.Omits(t, m.fails("setup", "--remove"), "Removed")
	setSession(true)
	testbed.Contains(t, m.succeeds("setup", "--remove"), "Removed")
}

func TestADeletedAgentConfigurationIsWrittenAgain(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup("--domain", domain))
	written := m.read(agentFile)
	testbed.Check(t, os.Remove(filepath.Join(m.home, agentFile)))
	m.succeeds("setup")
	if m.read(agentFile) != written {
		t.Error(m.read(agentFile))
	}
}
