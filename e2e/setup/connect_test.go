//go:build linux

package setup

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/unix"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"
	"aipibridge/internal/setup"
	"aipibridge/internal/sseauth/callers"
)

func (m *machine) caller(name string) callers.Caller {
	list := testbed.Must(callers.Load(filepath.Join(m.home, callersFile)))
	return list[slices.IndexFunc(list, func(c callers.Caller) bool { return c.Name == name })]
}

func (m *machine) offered(p pasted) (tools int) {
	m.t.Helper()
	m.asVendor(p, func(ctx context.Context, session *mcp.ClientSession) {
		tools = len(testbed.Must(session.ListTools(ctx, nil)).Tools)
	})
	return tools
}

func TestWhatIsPrintedWorksForEveryVendor(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup("--domain", domain))
	connecting := map[string]*testbed.Process{}
	for _, vendor := range setup.Vendors {
		connecting[vendor.Name] = testbed.Start(t, m.command(nil, "connect", vendor.Name))
	}
	for _, vendor := range setup.Vendors {
		printed := m.wantSuccess(connecting[vendor.Name].Wait())
		if vendor.Credential == "" {
			shell := m.command(nil)
			shell.Path, shell.Args = "/bin/sh", []string{"sh", "-c", "exec " + strings.Split(printed, "\n")[2]}
			session := testbed.Must(mcp.NewClient(&mcp.Implementation{Name: "pipe", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: shell}, nil))
			roll := testbed.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "random_roll", Arguments: map[string]string{"notation": "1d6"}}))
			session.Close()
			if roll.IsError || roll.StructuredContent != nil {
				t.Errorf("%s: %+v", vendor.Name, roll)
			}
			continue
		}
		p, caller, hasPath := copyFrom(t, printed), m.caller(vendor.Name), vendor.Credential == callers.Path
		if want := map[bool]int{true: 4, false: 7}[hasPath]; m.offered(p) != want || !strings.HasSuffix(p.URL, vendor.Path) ||
			hasPath != (p.Headers == nil) || hasPath != strings.Contains(printed, "is read-only") {
			t.Errorf("%s: want %d tools from\n%s", vendor.Name, want, printed)
		}
		if caller.Overrides != vendor.Limits || caller.TextOnly != vendor.TextOnly {
			t.Errorf("%s has the caller %+v", vendor.Name, caller)
		}
	}
	if home := m.caller("home-assistant"); !home.TextOnly || home.Overrides.Timeout >= 30*time.Second || m.caller("claude-code").TextOnly {
		t.Errorf("Home Assistant gives its model both forms and waits 30 s: %+v", home)
	}
}

func TestConnectTakesToolsAndNeverReplacesAKey(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	testbed.Contains(t, m.fails("connect", "aipi"), "run `aipi-bridge setup` first")
	m.wantSuccess(m.firstSetup("--domain", domain))
	testbed.Contains(t, m.fails("connect", "siri"), "aipi, chatgpt")
	testbed.Contains(t, m.fails("connect", "Alexa+"), "partners")
	testbed.Contains(t, m.fails("connect", "aipi", "--tools", ""), "--tools is empty")

	first := copyFrom(t, m.succeeds("connect", "AIPI", "--read-only"))
	testbed.Contains(t, m.fails("connect", "aipi"), "nothing was changed", "`aipi-bridge token rotate aipi`")
	if tools := m.offered(first); tools != 4 || m.caller("aipi").Tools != access.ReadOnly {
		t.Errorf("%d tools are offered", tools)
	}

	writer := m.succeeds("connect", "Claude.ai", "--secret-path", "--tools", "gtd_task_create")
	testbed.Omits(t, writer, "read-only", "Authorization")
	m.wantCreate(copyFrom(t, writer), "By a secret path")

	m.succeeds("setup", "--remove")
	testbed.Contains(t, m.succeeds("connect", "dify"), "No running bridge")
}

// onTerminal starts a command whose standard output is a terminal, and returns what it has printed so far.
func (m *machine) onTerminal(args ...string) (process *exec.Cmd, printed func() string) {
	near := testbed.Must(os.OpenFile("/dev/ptmx", os.O_RDWR, 0))
	testbed.Check(m.t, unix.IoctlSetPointerInt(int(near.Fd()), unix.TIOCSPTLCK, 0))
	far := testbed.Must(os.OpenFile(fmt.Sprint("/dev/pts/", testbed.Must(unix.IoctlGetInt(int(near.Fd()), unix.TIOCGPTN))), os.O_RDWR|syscall.O_NOCTTY, 0))
	defer far.Close()
	process = m.command(nil, args...)
	process.Stdout = far
	testbed.Check(m.t, process.Start())
	m.t.Cleanup(func() { _ = process.Process.Kill() })

	screen := testbed.Must(os.Create(filepath.Join(m.t.TempDir(), "screen")))
	go func() {
		_, _ = io.Copy(screen, near) // which ends with the command
		near.Close()
		screen.Close()
	}()
	return process, func() string { return strings.ReplaceAll(string(testbed.Must(os.ReadFile(screen.Name()))), "\r", "") }
}

func TestOnATerminalConnectReportsARefusalAndThenTheFirstContact(t *testing.T) {
	t.Parallel()
	m := newMachine(t, launchd)
	m.wantSuccess(m.firstSetup("--domain", domain))
	local := testbed.NewClient(t, "http://"+m.local, "")
	local.Do(http.MethodGet, "/before", "")

	connect, printed := m.onTerminal("connect", "aipi")
	shows := func(text string) {
		t.Helper()
		testbed.Eventually(t, "the terminal shows "+text, func() bool { return strings.Contains(printed(), text) })
	}
	shows("Waiting for AIPI")
	vendor := copyFrom(t, printed())
	m.succeeds("call", "gtd_task_list")
	local.Do(http.MethodGet, "/favicon.ico", "")
	testbed.NewClient(t, "http://"+m.local, strings.TrimPrefix(vendor.Headers["Authorization"], "Bearer ")[:40]).Do(http.MethodGet, "/sse", "")
	shows("refused: invalid_token. Paste the whole token again")
	testbed.Omits(t, printed(), "Connected", "not_found")

	m.offered(vendor)
	shows(`Connected: aipi (client "vendor") has listed the tools over /mcp.`)
	testbed.Check(t, connect.Wait())

	connect, printed = m.onTerminal("connect", "vapi")
	shows("Waiting for Vapi")
	testbed.Check(t, connect.Process.Signal(os.Interrupt))
	shows("has not connected yet")
	testbed.Check(t, connect.Wait())
}
