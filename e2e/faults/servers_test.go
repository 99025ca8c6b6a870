package faults

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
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

// retiresAfter sets how long a server in lame duck mode leaves its clients to move.
func retiresAfter(grace time.Duration) func(*server.Options) {
	return func(o *server.Options) { o.LameDuckGracePeriod, o.LameDuckDuration = grace, grace+time.Second }
}

// withFallback starts a bridge on the first server, with its way to the second still cut.
func withFallback(t *testing.T, first, second *testbed.Broker, army *standin.Army) (*testbed.Rig, *testbed.Proxy) {
	t.Helper()
	fallback := testbed.StartProxy(t, second.Addr)
	fallback.Cut()
	r := launch(t, first, army, testbed.Env{"NATS_URL": first.URL + ",nats://" + fallback.Addr, "TIMEOUT": "25s"})
	testbed.Eventually(t, "a call is answered", func() bool { return !roll(r).IsError })
	return r, fallback
}

func TestNoCallFailsWhileAServerIsRetired(t *testing.T) {
	t.Parallel()
	clustered := func(o *server.Options) { o.Cluster = server.ClusterOpts{Name: "pair", Host: "127.0.0.1", Port: -1} }
	first := testbed.StartBroker(t, clustered, retiresAfter(3*time.Second))
	second := testbed.StartBroker(t, clustered, func(o *server.Options) {
		o.Routes = server.RoutesFromStr("nats://" + first.Server.ClusterAddr().String())
	})
	r, fallback := withFallback(t, first, second, second.StartArmy(standin.Options{}))
	fallback.Restore()
	r.Army.Intercept(standin.SubjectRoll, standin.Delay(20*time.Millisecond))
	r.Army.Intercept(standin.SubjectCreate, standin.Delay(20*time.Millisecond))

	var calls, creates atomic.Int64
	var retired atomic.Bool
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() {
			for n := calls.Add(1); n <= 400 || !retired.Load() && n <= 5000; n = calls.Add(1) {
				request := rollRequest(1)
				if n == 50 {
					running.Go(func() { first.Server.LameDuckShutdown(); retired.Store(true) })
				} else if n%2 == 0 {
					request = createRequest(1, fmt.Sprint("task ", creates.Add(1)))
				}
				response, err := r.Client(testbed.Token).Try(http.MethodPost, "/mcp", request)
				if err != nil || testbed.ParseMessage(t, response.Body).ToolResult(t).IsError {
					t.Errorf("call %d: %v %s", n, err, response.Body)
				}
			}
		})
	}
	running.Wait()
	if stored, lost := len(r.Army.Tasks()), r.Metric("aipi_bridge_nats_disconnects_total"); stored != int(creates.Load()) || lost != 0 {
		t.Errorf("%d tasks for %d creates, and %v disconnects", stored, creates.Load(), lost)
	}
}

// The two servers are no cluster, so the first link alone can carry the reply.
func TestARetiringServerIsUsedUntilThereIsAnotherAndHeardAfterwards(t *testing.T) {
	t.Parallel()
	first, second := testbed.StartBroker(t, retiresAfter(time.Hour)), testbed.StartBroker(t)
	r, fallback := withFallback(t, first, second, first.StartArmy(standin.Options{}))
	go first.Server.LameDuckShutdown()
	testbed.Eventually(t, "the server takes no new client", func() bool { return first.Server.Addr() == nil })
	release := r.Army.Hold(standin.SubjectRoll)
	sent, stream := r.Army.Handled(standin.SubjectRoll), connect(r)
	stream.Send(rollRequest(1))
	r.AwaitHandled(standin.SubjectRoll, sent+1)

	r.Army = second.StartArmy(standin.Options{})
	fallback.Restore()
	r.AwaitLog("nats connected", "detail", fallback.Addr)
	release()
	stream.Next().ToolResult(t).Want(t, "ok")
	awaitRecovery(r)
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
