package settings

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

// startOnOwnDisk starts the bridge with a small disk at dir that only it sees, once
// the shell commands in prepare have run there.
func startOnOwnDisk(t *testing.T, dir, prepare string, env testbed.Env, args ...string) *testbed.Process {
	t.Helper()
	unshare := []string{"unshare", "--map-root-user", "--mount", "sh", "-ec"}
	const mount = `mount -t tmpfs -o size=256k disk "$0"; cd "$0"; `
	trial := exec.Command(unshare[0], append(unshare[1:], mount, dir)...)
	if out, err := trial.CombinedOutput(); err != nil {
		t.Skipf("this user can mount nothing: %v %s", err, out)
	}
	cmd := testbed.Command(t, "bridge", env, args...)
	cmd.Path, cmd.Args = trial.Path, append(append(unshare, mount+prepare+`; exec "$@"`, dir), cmd.Args...)
	return testbed.Start(t, cmd)
}

func TestATokenFileThatAllCanReadIsTakenOnlyFromAReadOnlyMount(t *testing.T) {
	t.Parallel()
	for prepare, accepted := range map[string]bool{
		`chmod 444 token; mount -o remount,ro "$0"`: true,
		`chmod 644 token; mount -o remount,ro "$0"`: true,
		`chmod 440 token`: true,
		`chmod 444 token`: false,
	} {
		dir := t.TempDir()
		out := startOnOwnDisk(t, dir, "echo "+testbed.Token+" >token; "+prepare,
			testbed.Env{"TOKEN_FILE": filepath.Join(dir, "token")}, "serve", "--dry-run").Wait()
		if (out.Code == 0) != accepted || !accepted && !strings.Contains(out.Stderr, "chmod 600") {
			t.Errorf("%s: exit code %d, %s", prepare, out.Code, out.Stderr)
		}
	}
}
