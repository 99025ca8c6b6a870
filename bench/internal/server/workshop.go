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

// A Workshop builds and starts servers. It runs in the bench folder.
type Workshop struct {
	Token string

	dir      string
	env      []string
	commands map[string][]string
	started  int
}

// NewWorkshop keeps binaries, logs and state in dir.
func NewWorkshop(dir, natsURL string) *Workshop {
	// The user's own settings must not point a benchmark at a real broker or journal.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, Prefix) || strings.HasPrefix(entry, "NATS_")
	})
	w := &Workshop{Token: rand.Text(), dir: dir, commands: map[string][]string{}}
	w.env = slices.Concat(env, bridgeSettings, []string{"NATS_URL=" + natsURL, Prefix + "TOKEN=" + w.Token})
	return w
}

// Set adds a variable for every server that is started from now on.
func (w *Workshop) Set(name, value string) { w.env = append(w.env, name+"="+value) }

// Use takes a binary in place of a build.
func (w *Workshop) Use(name, binary string) { w.commands[name] = []string{binary} }

// Build makes a server ready to start, unless it already is.
func (w *Workshop) Build(ctx context.Context, name string) error {
	if w.commands[name] != nil {
		return nil
	}
	binary := filepath.Join(w.dir, name)
	w.Use(name, binary)
	switch name {
	case Bridge:
		return execute(ctx, "..", "go", "build", "-o", binary, "./cmd/bridge")
	case Node:
		w.commands[name] = []string{"node", "peers/node/server.js"}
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
func (w *Workshop) Start(ctx context.Context, name string, stdio bool, env ...string) (*Process, error) {
	w.started++
	stem := filepath.Join(w.dir, fmt.Sprintf("%03d-%s", w.started, name))
	command := w.commands[name]
	if stdio {
		command = append(slices.Clone(command), "stdio")
	}
	p, err := start(ctx, command, slices.Concat(w.env, env, []string{Prefix + "STATE_DIR=" + stem + ".state"}), stem+".log", stdio)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}
