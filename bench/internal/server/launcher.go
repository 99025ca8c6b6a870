package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The servers.
const (
	Bridge = "bridge"
	GoSDK  = "go-sdk"
	MCPGo  = "mcp-go"
	Node   = "node"
	Floor  = "floor"
	// Tuned after a Go peer's name lends it the bridge's JSON library and runtime settings.
	Tuned = "-tuned"
	// Profiled is the bridge with profile/hook.go added.
	Profiled = "profiled"
)

// Prefix starts the bridge's variables. The peers read the token from the same one.
const Prefix = "AIPI_BRIDGE_MCP_"

// Every limit is still checked, but none is ever reached.
var bridgeSettings = []string{
	Prefix + "PORT=0",
	Prefix + "ADMIN_ADDR=127.0.0.1:0",
	Prefix + "RATE_LIMIT=10000000",
	Prefix + "WRITE_LIMIT=10000000",
	Prefix + "MAX_CALLS=100000",
	Prefix + "MAX_SESSIONS=100000",
	Prefix + "MAX_CONNECTIONS=100000",
	Prefix + "MAX_RESULT_BYTES=262144",
}

// A Launcher builds and starts servers. It runs in the bench folder.
type Launcher struct {
	Token string

	dir      string
	env      []string
	commands map[string][]string
	started  int
}

// NewLauncher keeps binaries, logs and state in dir.
func NewLauncher(dir, natsURL string) *Launcher {
	// The user's own settings must not point a benchmark at a real broker or journal.
	// Nor must their settings file, so the home folder is dir.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, Prefix) || strings.HasPrefix(entry, "NATS_") || strings.HasPrefix(entry, "XDG_")
	})
	l := &Launcher{Token: rand.Text(), dir: dir, commands: map[string][]string{}}
	l.env = slices.Concat(env, bridgeSettings, []string{"HOME=" + dir, "NATS_URL=" + natsURL, Prefix + "TOKEN=" + l.Token})
	return l
}

// Set adds a variable for every server that is started from now on.
func (l *Launcher) Set(name, value string) { l.env = append(l.env, name+"="+value) }

// Use takes a binary in place of a build.
func (l *Launcher) Use(name, binary string) { l.commands[name] = []string{binary} }

// Build makes a server ready to start, unless it already is.
func (l *Launcher) Build(ctx context.Context, name string) error {
	name = strings.TrimSuffix(name, Tuned)
	if l.commands[name] != nil {
		return nil
	}
	binary := filepath.Join(l.dir, name)
	l.Use(name, binary)
	switch name {
	case Bridge:
		return execute(ctx, "..", "go", "build", "-o", binary, "./cmd/bridge")
	case Profiled:
		overlay := filepath.Join(l.dir, "overlay.json")
		if err := os.WriteFile(overlay, []byte(`{"Replace":{"cmd/bridge/hook.go":"bench/profile/hook.go"}}`), 0o600); err != nil {
			return err
		}
		return execute(ctx, "..", "go", "build", "-overlay", overlay, "-tags", "profile", "-o", binary, "./cmd/bridge")
	case Node:
		l.commands[name] = []string{"node", "peers/node/server.js"}
		return execute(ctx, "peers/node", "npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	}
	return execute(ctx, ".", "go", "build", "-o", binary, "./peers/"+strings.ReplaceAll(name, "-", ""))
}

func execute(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// Start runs a server that was built, with these further variables.
func (l *Launcher) Start(ctx context.Context, name string, stdio bool, env ...string) (*Process, error) {
	l.started++
	stem := filepath.Join(l.dir, fmt.Sprintf("%03d-%s", l.started, name))
	program, tuned := strings.CutSuffix(name, Tuned)
	command := l.commands[program]
	env = append(env, Prefix+"STATE_DIR="+stem+".state", fmt.Sprint("BENCH_TUNED=", tuned))
	if stdio {
		command = append(slices.Clone(command), "stdio")
	}
	p, err := start(ctx, command, slices.Concat(l.env, env), stem+".log", stdio)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}
