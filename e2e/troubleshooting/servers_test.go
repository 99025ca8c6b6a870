package troubleshooting

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestServersAreTriedInOrder(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	var links []*testbed.Proxy
	var urls []string
	for range 6 {
		links = append(links, testbed.StartProxy(t, broker.Addr))
		urls = append(urls, "nats://"+links[len(links)-1].Addr)
	}
	r := launch(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": strings.Join(urls, ",")})
	for i, link := range links {
		r.AwaitLog("nats connected", "detail", link.Addr)
		if connected := r.Log("nats connected"); len(connected) != i+1 {
			t.Fatalf("server %d came after %v", i+1, connected)
		}
		link.Cut()
	}
	links[0].Restore()
	awaitRecovery(r)
}

// The server would keep its clients for an hour, so the bridge must leave by itself.
func TestTheBridgeMovesOffARetiringServerWithItsWrites(t *testing.T) {
	t.Parallel()
	clustered := func(o *server.Options) { o.Cluster = server.ClusterOpts{Name: "pair", Host: "127.0.0.1", Port: -1} }
	first := testbed.StartBroker(t, clustered, func(o *server.Options) {
		o.LameDuckGracePeriod = time.Hour
		o.LameDuckDuration = 2 * time.Hour
	})
	second := testbed.StartBroker(t, clustered, func(o *server.Options) {
		o.Routes = server.RoutesFromStr("nats://" + first.Server.ClusterAddr().String())
	})
	r := launch(t, first, second.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": first.URL + "," + second.URL, "TIMEOUT": "25s"})
	testbed.Eventually(t, "a call is answered", func() bool { return !roll(r).IsError })
	blind(r)
	release := r.Army.Hold(standin.SubjectCreate)
	stream := connect(r)
	stream.Send(createRequest(1, "in flight"))
	r.AwaitHandled(standin.SubjectCreate, 1)

	go first.Server.LameDuckShutdown()
	r.AwaitLog("nats connected", "detail", second.Addr)
	release()
	stream.Next().ToolResult(t).Want(t, "ok")
	awaitRecovery(r, "in flight")
}

// laggingLink returns an address that reaches the target with this delay each way.
func laggingLink(t *testing.T, target string, lag time.Duration) string {
	listener := testbed.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	pump := func(to, from net.Conn) {
		queue := make(chan func(), 1024)
		defer close(queue)
		go func() {
			defer to.Close()
			for deliver := range queue {
				deliver()
			}
		}()
		for {
			chunk := make([]byte, 4096)
			n, err := from.Read(chunk)
			if err != nil {
				return
			}
			due := time.After(lag)
			queue <- func() { <-due; _, _ = to.Write(chunk[:n]) }
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if broker, err := net.Dial("tcp", target); err == nil {
				go pump(client, broker)
				go pump(broker, client)
			}
		}
	}()
	return listener.Addr().String()
}

// The handshake takes longer than the two seconds that nats.go allows by default.
func TestASlowLinkIsUsed(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	link := laggingLink(t, broker.Addr, 700*time.Millisecond)
	awaitRecovery(launch(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": "nats://" + link}))
}
