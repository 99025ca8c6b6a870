//go:build linux

// Package setup tests `aipi-bridge setup`, `connect`, and `check` and `call` after them,
// in an empty home folder. The test process plays launchd, systemd, the ngrok
// agent and ngrok's cloud: the real agent is never on PATH.
package setup

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
)

var archive = flag.String("archive", "", "a release archive to unpack, in place of the program built from source")

func TestMain(m *testing.M) {
	if name := filepath.Base(os.Args[0]); slices.Contains(playedPrograms, name) {
		os.Exit(askTheTest(name))
	}
	testbed.Main(m)
}

// The two service managers, by the program that drives each.
const (
	launchd = "launchctl"
	systemd = "systemctl"
)

// domain is in the certificate of the cloud.
const domain = "bridge.localhost"

// A machine is an empty home folder, a download of the bridge, and a Bot Army.
type machine struct {
	*testbed.Rig
	*programs
	t       *testing.T
	home    string
	program string
	// local and admin are on a loopback address of this machine's own, so no other test takes their ports.
	local, admin string
	cloud        *cloud

	// Under a real systemd.
	user       *syscall.Credential
	runtimeDir string
}

func newMachine(t *testing.T, manager string) *machine {
	t.Helper()
	// Each of these characters means something to a shell, systemd, XML or ngrok.
	home := filepath.Join(t.TempDir(), `it's 100%h $HOME & "é", \x`)
	host := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(250), 1+rand.N(250), 1+rand.N(250))
	m := &machine{
		Rig: testbed.StartRig(t, testbed.Options{NoBridge: true}), t: t, home: home,
		program: filepath.Join(home, "Downloads", "aipi-bridge"), local: host + ":19895", admin: host + ":19896",
	}
	m.cloud = startCloud(t)
	m.programs = playPrograms(t, home, m.cloud, manager, "loginctl", "ngrok")
	m.write(".config/ngrok/ngrok.yml", "version: \"3\"\nagent:\n    authtoken: "+authtoken+"\n")

	testbed.Check(t, os.MkdirAll(filepath.Dir(m.program), 0o700))
	download := exec.Command("cp", testbed.Binary(t, "bridge"), m.program)
	if *archive != "" {
		download = exec.Command("tar", "--strip-components=1", "-xf", *archive)
	}
	download.Dir = filepath.Dir(m.program)
	testbed.Check(t, download.Run())
	return m
}

const authtoken = "2theAuthtokenOfThisTest_0123456789"

func (m *machine) command(env map[string]string, args ...string) *exec.Cmd {
	cmd := exec.Command(m.program, args...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: m.user}
	all := map[string]string{
		"HOME": m.home, "PATH": m.bin, "HTTPS_PROXY": m.cloud.proxyURL, "SSL_CERT_FILE": m.cloud.certFile, "GORACE": "atexit_sleep_ms=0",
		"XDG_RUNTIME_DIR": m.runtimeDir,
	}
	maps.Copy(all, env)
	for name, value := range all {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (m *machine) run(env map[string]string, args ...string) testbed.Output {
	m.t.Helper()
	return testbed.Start(m.t, m.command(env, args...)).Wait()
}

// succeeds runs a command in a new terminal, and returns its standard output.
func (m *machine) succeeds(args ...string) string {
	m.t.Helper()
	return m.wantSuccess(m.run(nil, args...))
}

func (m *machine) wantSuccess(out testbed.Output) string {
	m.t.Helper()
	if out.Code != 0 {
		m.t.Fatalf("exit %d:\n%s%s", out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// fails returns all that a failing command printed.
func (m *machine) fails(args ...string) string {
	m.t.Helper()
	return m.wantFailure(m.run(nil, args...))
}

func (m *machine) wantFailure(out testbed.Output) string {
	m.t.Helper()
	if out.Code != 1 {
		m.t.Fatalf("exit %d, want 1:\n%s%s", out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout + out.Stderr
}

// addresses are the variables that keep a bridge off the default ports and the default broker.
func (m *machine) addresses() map[string]string {
	host, port, _ := strings.Cut(m.local, ":")
	return map[string]string{
		"AIPI_BRIDGE_MCP_HOST": host, "AIPI_BRIDGE_MCP_PORT": port, "AIPI_BRIDGE_MCP_ADMIN_ADDR": m.admin, "NATS_URL": m.Broker.URL,
		"AIPI_BRIDGE_MCP_TUNNEL_CHECK": "0",
	}
}

// firstSetup is the only command that is given any setting.
func (m *machine) firstSetup(args ...string) testbed.Output {
	m.t.Helper()
	return m.run(m.addresses(), append([]string{"setup"}, args...)...)
}

// Files under the home folder.
const (
	settingsFile = ".config/aipi-bridge/settings.env"
	callersFile  = ".config/aipi-bridge/callers.yaml"
	agentFile    = ".config/aipi-bridge/ngrok.yml"
	cliToken     = ".config/aipi-bridge/bridge-cli.token"
	programCopy  = ".local/libexec/aipi-bridge"
	tunnelToken  = ".config/aipi-bridge/bridge-tunnel-check.token"
)

func (m *machine) read(name string) string {
	m.t.Helper()
	text, err := os.ReadFile(filepath.Join(m.home, name))
	testbed.Check(m.t, err)
	return string(text)
}

func (m *machine) write(name, text string) {
	m.t.Helper()
	path := filepath.Join(m.home, name)
	testbed.Check(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Check(m.t, os.WriteFile(path, []byte(text), 0o600))
}

// files maps each file under the home folder, but the logs, to when it was written.
func (m *machine) files() map[string]string {
	files := map[string]string{}
	testbed.Check(m.t, filepath.Walk(m.home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && filepath.Ext(path) != ".log" {
			files[path[len(m.home)+1:]] = info.ModTime().String()
		}
		return err
	}))
	return files
}

func underEachManager(t *testing.T, test func(*testing.T, *machine)) {
	t.Parallel()
	for _, manager := range []string{launchd, systemd} {
		t.Run(manager, func(t *testing.T) {
			t.Parallel()
			test(t, newMachine(t, manager))
		})
	}
}
