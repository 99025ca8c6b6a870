//go:build linux && external

package setup

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
)

// Python's parser has nothing in common with the library that writes them.
func TestThePropertyListsParse(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	m.wantSuccess(m.firstSetup("--domain", domain))
	const script = `import plistlib, sys
job = plistlib.load(open(sys.argv[1], "rb"), fmt=plistlib.FMT_XML)
print(*sorted(job), job["Label"], job["KeepAlive"] is True, job["RunAtLoad"] is True, oct(job["Umask"]), job["ProgramArguments"][0])`
	for _, label := range []string{"local.aipi-bridge", "local.aipi-bridge-tunnel"} {
		parsed := testbed.Start(t, exec.Command("python3", "-Xutf8", "-c", script, filepath.Join(m.home, "Library/LaunchAgents", label+".plist"))).Wait()
		testbed.Contains(t, m.wantSuccess(parsed),
			"EnvironmentVariables ExitTimeOut KeepAlive Label ProcessType ProgramArguments RunAtLoad Umask "+label+" True True 0o77 "+m.home+"/"+programCopy+"\n")
	}
}

const nobody = 65534

// userSystemd returns a function that boots the real `systemd --user`, as nobody. It
// sees only a control group of its own, in namespaces of its own. This needs root.
func (m *machine) userSystemd() (boot func() *testbed.Process) {
	t := m.t
	hierarchy := regexp.MustCompile(`(?m)^\S+ (\S+) cgroup2 `).FindSubmatch(testbed.Must(os.ReadFile("/proc/self/mounts")))
	if hierarchy == nil {
		t.Skip("this machine has no cgroup2")
	}
	group, err := os.MkdirTemp(string(hierarchy[1]), "aipi-bridge-test")
	if err != nil {
		t.Skip("this machine allows no new control group:", err)
	}
	t.Cleanup(func() {
		_ = os.WriteFile(group+"/cgroup.kill", []byte("1"), 0)
		testbed.Eventually(t, "the control group is removed", func() bool { return exec.Command("find", group, "-type", "d", "-delete").Run() == nil })
	})

	// The played programs are this test binary, which lies in a folder of root's.
	runtimeDir, played := t.TempDir(), filepath.Join(m.bin, "played")
	testbed.Check(t, exec.Command("cp", testbed.Must(os.Executable()), played).Run())
	for name, target := range map[string]string{"ngrok": played, "loginctl": played, systemd: testbed.Must(exec.LookPath(systemd))} {
		testbed.Check(t, os.Remove(filepath.Join(m.bin, name)))
		testbed.Check(t, os.Symlink(target, filepath.Join(m.bin, name)))
	}
	for _, dir := range []string{filepath.Dir(runtimeDir), group} {
		testbed.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	}
	m.user, m.runtimeDir = &syscall.Credential{Uid: nobody, Gid: nobody}, runtimeDir

	const script = `echo $$ > "$0/cgroup.procs" && exec unshare --mount --cgroup sh -c '
		mount -t tmpfs tmpfs /sys/fs/cgroup && mount -t cgroup2 cgroup2 /sys/fs/cgroup && mount -t tmpfs tmpfs /run && mkdir -p /run/systemd/system &&
		exec setpriv --reuid=65534 --regid=65534 --clear-groups /lib/systemd/systemd --user'`
	return func() *testbed.Process {
		own := testbed.Must(os.MkdirTemp(group, "boot"))
		testbed.Check(t, filepath.WalkDir(own, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
		cmd := exec.Command("sh", "-c", script, own)
		cmd.Env = []string{"PATH=/usr/bin:/usr/sbin", "HOME=" + m.home, "XDG_RUNTIME_DIR=" + runtimeDir, "SYSTEMD_LOG_TARGET=console"}
		manager := testbed.Start(t, cmd)
		testbed.Eventually(t, "systemd answers", func() bool { return manager.Exited() || m.realSystemctl("is-active", "default.target") == "active" })
		if manager.Exited() {
			t.Fatal(manager.Stderr())
		}
		return manager
	}
}

func (m *machine) realSystemctl(args ...string) string {
	cmd := m.command(nil)
	cmd.Path, cmd.Args = filepath.Join(m.bin, systemd), append([]string{systemd, "--user"}, args...)
	output, _ := cmd.Output()
	return strings.TrimSpace(string(output))
}

func TestUnderARealSystemd(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	boot := m.userSystemd()
	manager := boot()
	m.wantSuccess(m.firstSetup("--domain", domain))
	vendor := copyFrom(t, m.succeeds("connect", "aipi"))
	m.succeeds("check")
	m.wantCreate(vendor, "Under systemd")
	passes := func() bool { return m.run(nil, "check").Code == 0 }
	const log = ".local/state/aipi-bridge-logs/aipi-bridge.log"

	m.realSystemctl("reload", "aipi-bridge")
	testbed.Eventually(t, "the bridge reloads", func() bool { return strings.Count(m.read(log), `"msg":"reloaded"`) > 1 })

	main := m.realSystemctl("show", "--property=MainPID", "--value", "aipi-bridge")
	var children []byte
	for _, list := range testbed.Must(filepath.Glob(fmt.Sprintf("/proc/%s/task/*/children", main))) {
		children = append(children, testbed.Must(os.ReadFile(list))...)
	}
	testbed.Check(t, syscall.Kill(testbed.Must(strconv.Atoi(strings.TrimSpace(string(children)))), syscall.SIGKILL))
	testbed.Eventually(t, "systemd restarts a killed bridge", func() bool { return strings.Count(m.read(log), `"msg":"listening"`) == 2 })

	manager.Stop()
	testbed.Contains(t, m.read(log), `"msg":"draining"`, "service stopped")
	manager = boot()
	testbed.Eventually(t, "the check passes after a new start of systemd", passes)
	m.wantCreate(vendor, "After the reboot")
	testbed.Contains(t, m.succeeds("setup"), "Kept the service aipi-bridge,", "Kept the service aipi-bridge-tunnel")

	m.succeeds("setup", "--remove")
	testbed.Omits(t, m.realSystemctl("list-units", "--all")+m.realSystemctl("list-unit-files"), "aipi-bridge")
	testbed.Contains(t, m.fails("check"), "unreachable")
	manager.Stop()
}
