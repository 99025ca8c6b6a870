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

	"github.com/go-json-experiment/json"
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
	needs := map[string][]string{
		"aipi": {"xdc.aipi.com", `"streamable"`, `to "sse"`}, "chatgpt": {"chatgpt.com/plugins"}, "claude-code": {"add --scope user"},
		"n8n": {"Streamable HTTP"}, "elevenlabs": {"Streamable HTTP", "approval"}, "xiaozhi": {"/sse"},
	}
	connecting := map[string]*testbed.Process{}
	for _, vendor := range setup.Vendors {
		connecting[vendor.Name] = testbed.Start(t, m.command(nil, "connect", vendor.Name))
	}
	for _, vendor := range setup.Vendors {
		printed := m.wantSuccess(connecting[vendor.Name].Wait())
		if vendor.Stdio() {
			var file map[string]map[string]struct {
				Command string   `json:"command"`
				Args    []string `json:"args"`
			}
			testbed.Check(t, json.Unmarshal([]byte(strings.Split(printed, "\n\n")[1]), &file))
			entry := file["mcpServers"]["bot-army"]
			shell := m.command(nil, entry.Args...)
			shell.Path = entry.Command
			session := testbed.Must(mcp.NewClient(&mcp.Implementation{Name: "pipe", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: shell}, nil))
			roll := testbed.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "random_roll", Arguments: map[string]string{"notation": "1d6"}}))
			session.Close()
			if roll.IsError || roll.StructuredContent != nil {
				t.Errorf("%s: %+v", vendor.Name, roll)
			}
			continue
		}
		testbed.Contains(t, printed, needs[vendor.Name]...)
		p, caller, hasPath := copyFrom(t, printed), m.caller(vendor.Name), vendor.SecretPath
		if want := map[bool]int{true: 4, false: 7}[hasPath]; m.offered(p) != want || strings.Contains(printed, "$FIELDS") ||
			hasPath != (p.Headers == nil) || hasPath != strings.Contains(printed, "is read-only") {
			t.Errorf("%s: want %d tools from\n%s", vendor.Name, want, printed)
		}
		if caller.Overrides != vendor.Limits() || caller.TextOnly != vendor.TextOnly {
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
	testbed.Contains(t, m.fails("connect", "aipi"), "nothing was changed", "connect aipi --rotate", "connect aipi --name")
	if tools := m.offered(first); tools != 4 || m.caller("aipi").Tools != access.ReadOnly {
		t.Errorf("%d tools are offered", tools)
	}

	writer := m.succeeds("connect", "Claude.ai", "--secret-path", "--tools", "gtd_task_create")
	testbed.Omits(t, writer, "read-only", "Authorization")
	m.wantCreate(copyFrom(t, writer), "By a secret path")
	testbed.Contains(t, m.succeeds("receipts", "list", "--since", "yesterday"), "claude", "By a secret path")

	m.succeeds("setup", "--remove")
	testbed.Contains(t, m.succeeds("connect", "dify"), "No running bridge")
}

func TestASecondDeviceALostSecretAndANewDomainEachGetTheBlockToPaste(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	local := m.succeeds("connect", "aipi", "--read-only")
	testbed.Contains(t, local, "works only on this machine", "connect aipi --rotate")

	testbed.Contains(t, m.succeeds("setup", "--domain", domain), "connect aipi --rotate")
	moved := copyFrom(t, m.succeeds("connect", "aipi", "--rotate"))
	kitchen := copyFrom(t, m.succeeds("connect", "aipi", "--name", "kitchen"))
	if m.offered(moved) != 4 || m.offered(kitchen) != 7 || kitchen.Type != "streamable" || m.caller("kitchen").Overrides != m.caller("aipi").Overrides {
		t.Errorf("%+v and %+v", moved, kitchen)
	}
	status := func(p pasted) int {
		token := strings.TrimPrefix(p.Headers["Authorization"], "Bearer ")
		return testbed.NewClient(t, "http://"+m.local, token).Ping().Status
	}

	// A remedy names only the caller.
	found := copyFrom(t, m.succeeds("connect", "kitchen", "--rotate", "--overlap", "0", "--expires", "90d"))
	if status(found) != http.StatusOK || status(kitchen) != http.StatusUnauthorized || status(copyFrom(t, local)) != http.StatusOK {
		t.Error("an old secret must last for its overlap, and no longer")
	}

	m.succeeds("connect", "claude", "--secret-path")
	if again := copyFrom(t, m.succeeds("connect", "claude", "--rotate")); again.Headers != nil || m.offered(again) != 4 {
		t.Errorf("a secret path must stay one: %+v", again)
	}

	before := m.read(callersFile)
	testbed.Contains(t, m.fails("connect", "aipi", "--name", "kitchen"), "connect aipi --name kitchen --rotate")
	testbed.Contains(t, m.fails("connect", "aipi", "--name", "kitchn", "--rotate"), "no secret to rotate")
	testbed.Contains(t, m.fails("connect", "aipi", "--name", "the hall"), "name")
	testbed.Contains(t, m.fails("connect", "aipi", "--rotate", "--read-only"), "can't be used together")
	testbed.Contains(t, m.fails("connect", "aipi", "--name=", "--rotate"), "--name is empty")
	testbed.Contains(t, m.fails("connect", "xiaozhi-me", "--rotate"), "no caller or secret")
	if m.read(callersFile) != before {
		t.Error("a refused command changed the callers file")
	}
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
	shows("Connected: aipi uses the new secret, over /mcp.")
	testbed.Contains(t, printed(), "connect aipi --rotate")
	testbed.Check(t, connect.Wait())

	// The old secret still works, and is no sign that the vendor has the new one.
	connect, printed = m.onTerminal("connect", "aipi", "--rotate")
	shows("Waiting for AIPI")
	m.offered(vendor)
	local.Do(http.MethodGet, "/sse", "")
	shows("missing_token")
	testbed.Check(t, connect.Process.Signal(os.Interrupt))
	shows("has not connected yet")
	testbed.Check(t, connect.Wait())
}
