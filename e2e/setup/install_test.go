//go:build linux

package setup

import (
	"maps"
	"net"
	"os"
	"os/exec"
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
		testbed.Contains(t, m.succeeds("setup"), "Saved the old "+filepath.Base(definition))
		m.wantStarted("aipi-bridge")
		m.wantSaved(edited)
	})
}

// wantSaved looks for a text among the files that set-up has replaced.
func (m *machine) wantSaved(text string) {
	m.t.Helper()
	for name := range m.files() {
		if strings.Contains(name, "/replaced/") && m.read(name) == text {
			return
		}
	}
	m.t.Errorf("this is lost:\n%s", text)
}

func TestTheOwnersRulesForTheTunnelStayInForce(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup("--domain", domain))
	m.started()
	edited := m.read(agentFile) + "        - actions: [{type: restrict-ips, config: {allow: [127.0.0.0/8]}}]\n"
	m.write(agentFile, edited)
	testbed.Contains(t, m.succeeds("setup"), "has been edited")
	m.wantStarted("aipi-bridge-tunnel")

	const moved = "moved.localhost"
	testbed.Contains(t, m.fails("setup", "--domain", moved), "`url: https://"+moved+"`")
	if m.read(agentFile) != edited {
		t.Error(m.read(agentFile))
	}
	m.write(agentFile, strings.Replace(edited, domain, moved, 1))
	m.succeeds("setup")
}

func TestDeletingThePublicURLStopsTheTunnel(t *testing.T) {
	underEachManager(t, func(t *testing.T, m *machine) {
		m.wantSuccess(m.firstSetup("--domain", domain))
		m.write(settingsFile, strings.Replace(m.read(settingsFile), "AIPI_BRIDGE_MCP_PUBLIC_URL", "#", 1))
		m.succeeds("setup")
		running := m.runningCount()
		m.started()
		testbed.Check(t, m.reboot())
		m.wantStarted("aipi-bridge")
		if running != 1 {
			t.Errorf("%d services ran after setup", running)
		}
	})
}

func TestADeadBrokerFailsSetupAndIsNamed(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	dead := testbed.DeadEnd(t)
	printed := m.wantFailure(m.firstSetup("--nats-url", "nats://bridge:hunter2hunter2@"+dead))
	testbed.Contains(t, printed, dead)
	testbed.Omits(t, printed, "hunter2")
}

func TestAMacsOwnerIsToldWhatItNeeds(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	testbed.Contains(t, m.wantSuccess(m.firstSetup()), "pmset", "FileVault", "Local Network")
	testbed.Contains(t, squeeze(m.read("Library/LaunchAgents/local.aipi-bridge.plist")), "<key>ProcessType</key> <string>Interactive</string>")
}

func TestAHomeCanMove(t *testing.T) {
	t.Parallel()
	for name, inFull := range map[string]bool{"as written": false, "with the default paths in full": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, systemd)
			m.wantSuccess(m.firstSetup("--domain", domain))
			vendor := copyFrom(t, m.succeeds("connect", "aipi"))
			m.wantCreate(vendor, "Before the move")
			m.powerOff()
			old := m.home
			if inFull {
				quoted := "'" + strings.ReplaceAll(old, "'", `'\''`)
				m.write(settingsFile, m.read(settingsFile)+"STATE_DIR="+quoted+"/.local/state/aipi-bridge'\nCALLERS_FILE="+quoted+"/"+callersFile+"'\n")
			}

			m.home = filepath.Join(t.TempDir(), "new")
			m.services.home = m.home
			m.program = strings.Replace(m.program, old, m.home, 1)
			testbed.Check(t, os.Rename(old, m.home))
			m.succeeds("setup")
			m.wantCreate(vendor, "After the move")
			testbed.Omits(t, m.read(settingsFile), "100%h", m.home)
			if _, err := os.Stat(old); err == nil {
				t.Error("the old home was made again")
			}
		})
	}
}

func TestFilesInAnotherHomeStayInUse(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	other := t.TempDir()
	testbed.RunProgram(t, m.home, "cp", "-r", ".config", ".local", other)
	paths := []string{filepath.Join(other, callersFile), filepath.Join(other, ".local/state/aipi-bridge")}
	m.write(settingsFile, m.read(settingsFile)+"CALLERS_FILE="+paths[0]+"\nSTATE_DIR="+paths[1]+"\n")
	m.succeeds("setup")
	testbed.Contains(t, m.read(settingsFile), paths...)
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
			return strings.HasSuffix(name, ".service") || strings.HasSuffix(name, ".plist") || strings.Contains(name, ".started-with")
		})
		for name := range m.files() {
			if _, kept := data[name]; !kept && !strings.Contains(name, "/replaced/") {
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
		testbed.Contains(t, m.succeeds("setup", "--remove"), "aipi-bridge is not installed")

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
	testbed.Contains(t, m.wantFailure(m.firstSetup()), "service_down", "address already in use", "aipi-bridge.log")
	squatter.Close()
	m.succeeds("setup")
}

func TestTheServicesRunTheirOwnCopyOfTheProgram(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	onPath := filepath.Join(m.bin, "aipi-bridge")
	testbed.Check(t, os.Rename(m.program, onPath))
	m.program = onPath
	m.wantSuccess(m.firstSetup())
	m.started()

	// Bytes after its end make it another version.
	program := testbed.Must(os.ReadFile(onPath))
	testbed.Check(t, os.Remove(onPath))
	testbed.Check(t, m.reboot())
	m.wantStarted("aipi-bridge")
	m.write("next", string(program)+"next")
	testbed.Check(t, exec.Command("install", filepath.Join(m.home, "next"), onPath).Run())
	m.succeeds("setup")
	m.wantStarted("aipi-bridge")
	if m.read(programCopy) != m.read("next") {
		t.Error("the services still run the old version")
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
	testbed.Contains(t, m.wantFailure(m.firstSetup("--domain", domain)), "su or sudo", "--no-service")
	testbed.Contains(t, m.fails("check"), "not installed")

	setSession(true)
	m.succeeds("setup")
	m.wantStarted("aipi-bridge aipi-bridge-tunnel")
	setSession(false)
	testbed.Omits(t, m.fails("setup", "--remove"), "Removed the service")
	setSession(true)
	testbed.Contains(t, m.succeeds("setup", "--remove"), "Removed the service")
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

func TestADryRunSaysWhichServiceAChangeWouldRestart(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup("--domain", domain))
	testbed.Contains(t, m.succeeds("setup", "--dry-run", "--nats-url", "nats://"+testbed.DeadEnd(t)),
		"Would start the service aipi-bridge,", "Kept the service aipi-bridge-tunnel,")
}

// A replica needs JetStream, and finds that it is missing only once it has reached the broker.
func TestAServiceThatFailsAfterItHasConnectedIsNamed(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	env := m.addresses()
	env["AIPI_BRIDGE_MCP_CLUSTER_SECRET"] = "cluster-secret-0123456789"
	testbed.Contains(t, m.wantFailure(m.run(env, "setup")), "service_down", "JetStream")
}
