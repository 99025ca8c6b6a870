package testbed

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// A Bridge is `aipi-bridge serve` in a process of its own.
type Bridge struct {
	*Process
	// Env is what it was started with. Change it before Restart to change a setting.
	Env Env
	// Ulimit holds arguments of the shell's ulimit, such as "-n 256", for the next Restart.
	Ulimit string
	// Addr is the public listener's host and port; URL and AdminURL have no path.
	Addr, URL, AdminURL string

	args []string
}

// StartBridge starts a bridge on the broker and waits until it is ready.
func StartBridge(t testing.TB, broker *Broker, env Env, args ...string) *Bridge {
	t.Helper()
	withBroker := Env{"NATS_URL": broker.URL}
	maps.Copy(withBroker, env)
	b := LaunchBridge(t, withBroker, args...)
	b.AwaitReady()
	return b
}

// LaunchBridge starts a bridge and waits only until it listens. Unless env says
// otherwise it has Token, free ports, a state folder of its own and no broker.
func LaunchBridge(t testing.TB, env Env, args ...string) *Bridge {
	t.Helper()
	b := &Bridge{Env: Env{"TOKEN": Token, "PORT": "0", "ADMIN_ADDR": "127.0.0.1:0", "STATE_DIR": t.TempDir()}, args: args}
	maps.Copy(b.Env, env)
	if b.Env["NATS_URL"] == "" {
		b.Env["NATS_URL"] = "nats://" + DeadEnd(t)
	}
	b.launch(t)
	return b
}

func (b *Bridge) launch(t testing.TB) {
	t.Helper()
	cmd := Command(t, "bridge", b.Env, append([]string{"serve"}, b.args...)...)
	if b.Ulimit != "" {
		Ulimit(cmd, b.Ulimit)
	}
	b.Process = Start(t, cmd)
	listening := b.AwaitLog("listening")
	b.Addr = listening["public"]
	b.AdminURL = "http://" + listening["admin"]
	b.URL = "http://" + b.Addr
	if b.Env["TLS_CERT_FILE"] != "" {
		b.URL = "https://" + b.Addr
	}
}

// Restart kills the bridge if it still runs, starts another on the same public
// port and state, and waits until that one listens. Its log starts empty.
func (b *Bridge) Restart() {
	b.t.Helper()
	b.Kill()
	_, b.Env["PORT"], _ = net.SplitHostPort(b.Addr)
	b.launch(b.t)
}

// RestartReady is Restart, and then AwaitReady.
func (b *Bridge) RestartReady() {
	b.t.Helper()
	b.Restart()
	b.AwaitReady()
}

// AwaitReady waits until GET /ready succeeds.
func (b *Bridge) AwaitReady() {
	b.t.Helper()
	Eventually(b.t, "the bridge is ready", func() bool {
		return b.Client("").Do(http.MethodGet, "/ready", "").Status == http.StatusOK
	})
}

// AwaitHealth waits until GET /health gives this status, such as "degraded".
func (b *Bridge) AwaitHealth(status string) {
	b.t.Helper()
	Eventually(b.t, "/health says "+status, func() bool {
		return strings.Contains(b.Client("").Do(http.MethodGet, "/health", "").Body, `"status":"`+status+`"`)
	})
}

// Client returns a client of this bridge that sends the token, if there is one.
func (b *Bridge) Client(token string) *Client { return NewClient(b.t, b.URL, token) }

// Metric adds up the series of a metric that have all these labels, given as
// name and value in turn. A histogram gives its count, and an absent metric zero.
func (b *Bridge) Metric(name string, labels ...string) float64 {
	b.t.Helper()
	return Metric(b.t, NewClient(b.t, b.AdminURL, "").Do(http.MethodGet, "/metrics", "").Body, name, labels...)
}

// A LogLine is one JSON line of the log, with every value as text.
type LogLine map[string]string

// Log returns the lines so far with this message whose fields include these,
// given as name and value in turn.
func (p *Process) Log(message string, fields ...string) []LogLine {
	var lines []LogLine
	for text := range strings.Lines(p.Stderr()) {
		if !strings.Contains(text, message) {
			continue // much cheaper than decoding
		}
		var values map[string]any
		if json.Unmarshal([]byte(text), &values) != nil || values["msg"] != message {
			continue
		}
		line := LogLine{}
		for name, value := range values {
			line[name] = fmt.Sprint(value)
		}
		if includes(line, fields) {
			lines = append(lines, line)
		}
	}
	return lines
}

// AwaitLog waits for the first line that Log would return.
func (p *Process) AwaitLog(message string, fields ...string) LogLine {
	p.t.Helper()
	await(func() bool { return p.Exited() || len(p.Log(message, fields...)) > 0 })
	lines := p.Log(message, fields...)
	if len(lines) == 0 {
		p.t.Fatalf("the log has no line %q with %q", message, fields)
	}
	return lines[0]
}

func includes(values map[string]string, pairs []string) bool {
	for i := 0; i < len(pairs); i += 2 {
		if values[pairs[i]] != pairs[i+1] {
			return false
		}
	}
	return true
}
