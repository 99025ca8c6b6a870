package testbed

import (
	"net"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"aipibridge/internal/standin"
)

// A Broker is a NATS server in the test's process.
type Broker struct {
	URL    string
	Addr   string
	Server *server.Server

	t         testing.TB
	configure []func(*server.Options)
	conns     []*nats.Conn
}

// StartBroker starts a broker. Each configure function runs again on Restart.
func StartBroker(t testing.TB, configure ...func(*server.Options)) *Broker {
	t.Helper()
	running, err := standin.StartBroker(configure...)
	Check(t, err)
	port := running.Addr().(*net.TCPAddr).Port
	b := &Broker{
		URL:       running.ClientURL(),
		Addr:      running.Addr().String(),
		Server:    running,
		t:         t,
		configure: append(slices.Clone(configure), func(o *server.Options) { o.Port = port }),
	}
	t.Cleanup(b.Stop)
	return b
}

// JetStream configures a broker to keep streams and buckets, across restarts too.
func JetStream(t testing.TB) func(*server.Options) {
	dir := t.TempDir()
	return func(o *server.Options) {
		o.JetStream = true
		o.StoreDir = dir
	}
}

// Stop shuts the broker down.
func (b *Broker) Stop() {
	b.Server.Shutdown()
	b.Server.WaitForShutdown()
}

// Restart brings the broker back on its port, and returns when the connections
// made by Connect have their subscriptions again.
func (b *Broker) Restart() {
	b.t.Helper()
	b.Stop()
	running, err := standin.StartBroker(b.configure...)
	Check(b.t, err)
	b.Server = running
	awaitReturn(b.t, b.conns)
}

func awaitReturn(t testing.TB, conns []*nats.Conn) {
	t.Helper()
	for _, conn := range conns {
		Eventually(t, "a client is back on the broker", func() bool {
			back := conn.IsConnected() && conn.Flush() == nil
			return back || conn.IsClosed()
		})
	}
}

// Connect returns a connection that comes back quickly after an outage.
func (b *Broker) Connect(options ...nats.Option) *nats.Conn {
	b.t.Helper()
	conn := connect(b.t, b.URL, options...)
	b.conns = append(b.conns, conn)
	return conn
}

func connect(t testing.TB, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(url, append([]nats.Option{
		nats.Timeout(Patience), nats.MaxReconnects(-1), nats.ReconnectWait(10 * time.Millisecond), nats.ReconnectJitter(0, 0),
	}, options...)...)
	Check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// StartArmy starts a stand-in Bot Army on a connection of its own.
func (b *Broker) StartArmy(options standin.Options, connect ...nats.Option) *standin.Army {
	b.t.Helper()
	army, err := standin.Start(b.Connect(connect...), options)
	Check(b.t, err)
	return army
}
