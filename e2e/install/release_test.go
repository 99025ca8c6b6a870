//go:build external

package install

import (
	"debug/buildinfo"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const version = "9.8.7"

// clone holds what is committed, which is all that a user gets.
func clone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	testbed.RunProgram(t, dir, "git", "clone", "--quiet", "--no-tags", "file://"+testbed.Root(t), ".")
	return dir
}

// settings are those of a bridge on free ports with a Bot Army of its own.
func settings(t *testing.T) []string {
	t.Helper()
	broker := testbed.StartBroker(t)
	broker.StartArmy(standin.Options{})
	return []string{"NATS_URL=" + broker.URL, "AIPI_BRIDGE_MCP_PORT=0", "AIPI_BRIDGE_MCP_ADMIN_ADDR=127.0.0.1:0"}
}

// wantServing starts a bridge, calls every tool and returns the process and its port.
func wantServing(t *testing.T, serve *exec.Cmd, token string) (*testbed.Process, string) {
	t.Helper()
	process := testbed.Start(t, serve)
	address := process.AwaitLog("listening")["public"]
	process.AwaitLog("nats connected")
	testbed.CallEveryTool(t, testbed.NewClient(t, "http://"+address, token).Call)
	return process, strings.TrimPrefix(address, "127.0.0.1:")
}

// wantServingAlone runs the program with a token and nothing of the checkout.
func wantServingAlone(t *testing.T, program string) {
	t.Helper()
	serve := exec.Command(program)
	serve.Dir = t.TempDir()
	serve.Env = append(settings(t), "HOME="+serve.Dir, "AIPI_BRIDGE_MCP_TOKEN="+testbed.Token)
	wantServing(t, serve, testbed.Token)
}

func TestInstallFromAClone(t *testing.T) {
	source, bin := clone(t), t.TempDir()
	commit := testbed.RunProgram(t, source, "git", "rev-parse", "--short", "HEAD")
	testbed.RunProgram(t, source, "env", "GOFLAGS=-buildvcs=auto", "make", "build") // the default, whatever this machine's GOFLAGS say
	testbed.RunProgram(t, source, "install", "aipi-bridge", bin)
	testbed.Check(t, os.RemoveAll(source))
	testbed.Contains(t, testbed.RunProgram(t, bin, "env", "-i", "HOME="+bin, "./aipi-bridge", "--version"), commit)
	wantServingAlone(t, filepath.Join(bin, "aipi-bridge"))
}

func TestRelease(t *testing.T) {
	source := clone(t)
	testbed.RunProgram(t, source, "git", "tag", "v"+version)
	testbed.RunProgram(t, source, "goreleaser", "release")
	dist := filepath.Join(source, "dist")
	if checked := testbed.RunProgram(t, dist, "sha256sum", "--check", "checksums.txt"); strings.Count(checked, ": OK") != 6 {
		t.Errorf("want four archives and two packages:\n%s", checked)
	}

	for _, platform := range []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"} {
		t.Run(platform, func(t *testing.T) {
			dir := t.TempDir()
			archive := filepath.Join(dist, "aipi-bridge_"+version+"_"+platform+".tar.gz")
			testbed.RunProgram(t, dir, "tar", "--strip-components=1", "-xf", archive)
			testbed.RunProgram(t, dir, "ls", "README.md", "docs/install.md", "deploy/ngrok/ngrok.yml", "deploy/systemd/aipi-bridge.service")
			testbed.RunProgram(t, dir, "test", "!", "-e", "bridge")
			wantNotices(t, filepath.Join(dir, "aipi-bridge"), filepath.Join(dir, notices))
			wantLinksToResolve(t, dir)
			info, err := buildinfo.ReadFile(filepath.Join(dir, "aipi-bridge"))
			testbed.Check(t, err)
			system, architecture, _ := strings.Cut(platform, "_")
			testbed.Contains(t, info.String(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0")
			if strings.Contains(info.String(), "nats-server") {
				t.Error("the bridge links a broker")
			}
			if system == runtime.GOOS && architecture == runtime.GOARCH {
				testbed.Contains(t, testbed.RunProgram(t, dir, "env", "-i", "HOME="+dir, "./aipi-bridge", "version"), version)
				wantServingAlone(t, filepath.Join(dir, "aipi-bridge"))
				testbed.Contains(t, testbed.RunProgram(t, testbed.Root(t), "go", "test", "./e2e/setup", "-v", "-count=1", "-run=ThreeCommands", "-archive="+archive), "--- PASS: TestThreeCommands")
			}
		})
	}
	t.Run("deb", func(t *testing.T) {
		checkPackage(t, filepath.Join(dist, "aipi-bridge_"+version+"_linux_"+runtime.GOARCH+".deb"))
	})
}

// checkPackage installs into an empty root, and then does by hand what the unit says.
func checkPackage(t *testing.T, deb string) {
	root := t.TempDir()
	testbed.Check(t, os.Chmod(filepath.Dir(root), 0o755))
	testbed.RunProgram(t, root, "mkdir", "-p", "var/lib/dpkg")
	dpkg := func(args ...string) {
		testbed.RunProgram(t, root, "dpkg", append([]string{"--root=" + root, "--log=/dev/null", "--force-script-chrootless", "--force-depends"}, args...)...)
	}
	dpkg("--install", deb)
	wantNotices(t, root+"/usr/bin/aipi-bridge", root+"/usr/share/doc/aipi-bridge/"+notices)
	wantLinksToResolve(t, root+"/usr/share/doc/aipi-bridge")

	id, err := strconv.ParseUint(strings.Join(testbed.Captures(`(?m)^aipi-bridge:x:(\d+):`, testbed.ReadFile(t, root+"/etc/passwd")), ""), 10, 32)
	testbed.Check(t, err)
	unit := testbed.ReadFile(t, root+"/usr/lib/systemd/system/aipi-bridge.service")
	testbed.RunProgram(t, root, "install", "-d", "-o", strconv.FormatUint(id, 10), "var/lib/"+testbed.Captures(`StateDirectory=(\S+)`, unit)[0])
	env := append(testbed.Captures(`Environment=(\S+)`, unit), testbed.Captures(`(?m)^(\w+=.*)`, testbed.ReadFile(t, root+testbed.Captures(`EnvironmentFile=(\S+)`, unit)[0]))...)
	asService := func(commandLine string) *exec.Cmd {
		words := strings.Fields(commandLine)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = "/", env
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}}
		return cmd
	}

	// As under sudo, which passes on no variable. The ports are on a loopback address that no other test has.
	asRoot := func(commandLine string) testbed.Output {
		cmd := asService("/usr/bin/aipi-bridge " + commandLine)
		cmd.Env = []string{"HOME=/root"}
		cmd.SysProcAttr.Credential = nil
		return testbed.Start(t, cmd).Wait()
	}
	sudo := func(commandLine string) string {
		out := asRoot(commandLine)
		if out.Code != 0 {
			t.Fatalf("%s: %+v", commandLine, out)
		}
		testbed.Omits(t, out.Stdout+out.Stderr, "aipi-bridge setup")
		return out.Stdout
	}
	host := fmt.Sprintf("127.%d.%d.251", 1+rand.N(250), 1+rand.N(250))
	edits := []string{settings(t)[0], "AIPI_BRIDGE_MCP_HOST=" + host, "AIPI_BRIDGE_MCP_ADMIN_ADDR=" + host + ":39896"}
	settingsFile := root + "/etc/default/aipi-bridge"
	testbed.WriteFile(t, settingsFile, testbed.ReadFile(t, settingsFile)+strings.Join(edits, "\n"))
	env = append(env, edits...)

	notStarted := asRoot("check")
	testbed.Omits(t, notStarted.Stdout+notStarted.Stderr, "aipi-bridge setup")
	token := testbed.Captures(`(aipi_[a-z]+_[0-9a-f]{48})`, sudo("connect aipi"))[0]
	service, _ := wantServing(t, asService(testbed.Captures(`ExecStart=(.+)`, unit)[0]), token)
	testbed.Contains(t, sudo("check"), "Bot Army answers")
	testbed.Contains(t, sudo("token list"), "aipi")
	testbed.Contains(t, sudo("receipts list"), "aipi")
	testbed.Contains(t, asRoot("setup").Stderr, "second one")
	testbed.Contains(t, asRoot("serve").Stderr, "second one")
	withoutSudo := asService("/usr/bin/aipi-bridge connect claude-code")
	withoutSudo.Env = []string{"HOME=/home/user"}
	refused := testbed.Start(t, withoutSudo).Wait().Stderr
	testbed.Contains(t, refused, "with sudo")
	testbed.Omits(t, refused, "aipi-bridge setup")
	service.Signal(syscall.SIGHUP)
	service.AwaitLog("reloaded")

	// dpkg-reconfigure runs the same script as an install.
	sudo("token revoke bridge-cli")
	testbed.Eventually(t, "check names the remedy", func() bool { return strings.Contains(asRoot("check").Stdout, "dpkg-reconfigure") })
	sudo("token revoke bridge-cli")
	testbed.Check(t, os.Remove(root+"/etc/aipi-bridge/bridge-cli.token"))
	dpkg("--install", deb)
	testbed.Eventually(t, "check passes again", func() bool { return asRoot("check").Code == 0 })
	if stopped := service.Stop(); stopped.Code != 0 {
		t.Errorf("exit code %d, which systemd counts as a failure", stopped.Code)
	}

	testbed.WriteFile(t, root+"/etc/default/aipi-bridge", "NATS_URL=edited\n")
	dpkg("--install", deb)
	testbed.Contains(t, testbed.ReadFile(t, root+"/etc/default/aipi-bridge"), "edited")
	dpkg("--purge", "aipi-bridge")
	testbed.RunProgram(t, root, "test", "!", "-e", "usr/bin/aipi-bridge", "-a", "-s", "etc/aipi-bridge/callers.yaml")
}

func TestTheUnitIsValidAndConfined(t *testing.T) {
	// verify wants the program to exist, and only warns of a setting that it does not know.
	unit := filepath.Join(t.TempDir(), "aipi-bridge.service")
	testbed.WriteFile(t, unit, strings.ReplaceAll(testbed.ReadFile(t, testbed.InRepo(t, "deploy/systemd/aipi-bridge.service")), "/usr/bin/aipi-bridge", testbed.Binary(t, "bridge")))
	testbed.Check(t, os.Chmod(unit, 0o644))
	if verified := testbed.Start(t, exec.Command("systemd-analyze", "verify", unit)).Wait(); verified != (testbed.Output{}) {
		t.Errorf("%+v", verified)
	}
	testbed.RunProgram(t, ".", "systemd-analyze", "security", "--offline=true", "--threshold=15", unit) // an exposure of 1.5 out of 10
}
