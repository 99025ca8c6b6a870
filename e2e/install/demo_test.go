package install

import (
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"aipibridge/e2e/testbed"
)

var lineToPaste = regexp.MustCompile(`(?m)^ +(AIPI_BRIDGE_MCP_TOKEN=.* call .*)\n`)

// startDemo returns the running demo and the line that it offers.
func startDemo(t *testing.T, env testbed.Env, prepare func(*exec.Cmd)) (*testbed.Process, string) {
	t.Helper()
	all := testbed.Env{"PORT": "0", "ADMIN_ADDR": "127.0.0.1:0"}
	maps.Copy(all, env)
	cmd := testbed.Command(t, "bridge-demo", all)
	prepare(cmd)
	demo := testbed.Start(t, cmd)
	testbed.Eventually(t, "the demo offers a line", func() bool { return demo.Exited() || lineToPaste.MatchString(demo.Stdout()) })
	if demo.Exited() {
		t.Fatal("the demo did not start")
	}
	return demo, lineToPaste.FindStringSubmatch(demo.Stdout())[1]
}

// paste runs the line in another shell and folder.
func paste(t *testing.T, line string) string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-c", line)
	shell.Dir = t.TempDir()
	shell.Env = append(os.Environ(), "XDG_CONFIG_HOME="+t.TempDir())
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

// Not parallel: a program cannot be run while another test's fork holds it open for writing.
func TestTheDemosLineWorksFromSource(t *testing.T) {
	// As under `go run`, there is no bridge beside the program.
	alone := filepath.Join(t.TempDir(), "bridge-demo")
	program, err := os.ReadFile(testbed.Binary(t, "bridge-demo"))
	testbed.Check(t, err)
	testbed.Check(t, os.WriteFile(alone, program, 0o700))

	demo, line := startDemo(t, nil, func(cmd *exec.Cmd) { cmd.Path, cmd.Dir = alone, testbed.Root(t) })
	testbed.Contains(t, demo.Stdout(), "stand-in")
	testbed.Contains(t, line, " run ")
	testbed.Contains(t, paste(t, line), "Oil the garden gate")
}

func TestTheDemoLeavesARealSetUpAlone(t *testing.T) {
	t.Parallel()
	program := testbed.Binary(t, "bridge")
	_ = os.Symlink(program, filepath.Join(filepath.Dir(program), "aipi-bridge")) // beside the demo; an earlier run may have left it
	production := testbed.StartBroker(t)
	state, scratch := t.TempDir(), filepath.Join(t.TempDir(), "it's temporary")
	testbed.Check(t, os.Mkdir(scratch, 0o700))
	configHome := t.TempDir()
	testbed.Check(t, os.Mkdir(filepath.Join(configHome, "aipi-bridge"), 0o700))
	testbed.Check(t, os.WriteFile(filepath.Join(configHome, "aipi-bridge", "settings.env"), []byte("AIPI_BRIDGE_MCP_TIMEOUT=unreadable\n"), 0o600))
	demo, line := startDemo(t, testbed.Env{
		"XDG_CONFIG_HOME": configHome, "CALLERS_FILE": testbed.TempFile(t, testbed.CallersFile(map[string]string{"vendor": "tools: all"})),
		"TOKEN": testbed.Token, "NATS_URL": production.URL, "NATS_CREDS": filepath.Join(state, "absent"),
		"STATE_DIR": state, "CLUSTER_SECRET": "cluster-secret-0123456789", "TMPDIR": scratch,
	}, func(*exec.Cmd) {})
	testbed.Contains(t, paste(t, line), "Oil the garden gate")

	url := "http://" + demo.AwaitLog("listening")["public"]
	testbed.Contains(t, testbed.Succeeds(t, testbed.Env{"TOKEN": testbed.Token}, "call", url, "gtd_task_create", "title=Try the demo"), "Try the demo")
	testbed.Contains(t, testbed.Succeeds(t, testbed.Env{"TOKEN": testbed.Token}, "check", "--chat", url), "Bot Army answers.")

	if got := testbed.NewClient(t, url, testbed.TokenOf("vendor")).Do(http.MethodPost, "/mcp", testbed.Request(1, "ping", `{}`)); got.Status != http.StatusUnauthorized {
		t.Errorf("a real caller gets %d", got.Status)
	}

	out := demo.Stop()
	testbed.Omits(t, out.Stdout+out.Stderr, testbed.Token)
	seen, err := production.Server.Varz(nil)
	testbed.Check(t, err)
	if out.Code != 0 || seen.TotalConnections != 0 {
		t.Errorf("exit %d, after %d connections to the real broker", out.Code, seen.TotalConnections)
	}
	for _, dir := range []string{state, scratch} {
		if left, err := os.ReadDir(dir); err != nil || len(left) != 0 {
			t.Errorf("%s holds %v: %v", dir, left, err)
		}
	}
}
