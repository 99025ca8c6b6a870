package testbed

import (
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/standin"
)

// A Node is a NATS server in a process of its own, so that it can be killed.
type Node struct {
	*Process
	URL string

	name, monitor string
	args          []string
	conns         []*nats.Conn
}

// StartNode starts nats-server on loopback with these further arguments.
func StartNode(t testing.TB, args ...string) *Node {
	t.Helper()
	n := &Node{args: append(slices.Clone(args), "--addr=127.0.0.1", "--http_port=-1", "--port=-1")}
	n.launch(t)
	return n
}

func (n *Node) launch(t testing.TB) {
	t.Helper()
	n.Process = Start(t, exec.Command(program(t, "nats-server", "github.com/nats-io/nats-server/v2"), n.args...))
	port := n.port("Listening for client connections")
	n.URL = "nats://127.0.0.1:" + port
	n.monitor = "http://127.0.0.1:" + n.port("Starting http monitor")
	n.args = append(n.args, "--port="+port) // the last one counts
}

// port waits for the line of the log that announces one.
func (n *Node) port(announcement string) string {
	n.t.Helper()
	pattern := regexp.MustCompile(announcement + ` on 127\.0\.0\.1:(\d+)\n`)
	Eventually(n.t, "nats-server logs "+announcement, func() bool { return pattern.MatchString(n.Stderr()) })
	return pattern.FindStringSubmatch(n.Stderr())[1]
}

// Restart kills the node if it still runs, and brings it back on its ports and storage.
func (n *Node) Restart() {
	n.t.Helper()
	n.Kill()
	n.launch(n.t)
	n.awaitHealth()
	awaitReturn(n.t, n.conns)
}

// awaitHealth also waits for a leader, and for the node's streams to be current.
func (n *Node) awaitHealth() {
	n.t.Helper()
	Eventually(n.t, "the node is healthy", func() bool {
		response, err := http.Get(n.monitor + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// Connect returns a connection that comes back quickly after an outage.
func (n *Node) Connect() *nats.Conn {
	n.t.Helper()
	conn := connect(n.t, n.URL)
	n.conns = append(n.conns, conn)
	return conn
}

// StartArmy starts a stand-in Bot Army on a connection of its own.
func (n *Node) StartArmy() *standin.Army {
	n.t.Helper()
	army, err := standin.Start(n.Connect(), standin.Options{})
	Check(n.t, err)
	return army
}
