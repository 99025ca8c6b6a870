package faults

import (
	"fmt"
	"net"
	"net/http"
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
	var list string
	for range 6 {
		links = append(links, testbed.StartProxy(t, broker.Addr))
		list += "nats://" + links[len(links)-1].Addr + ","
	}
	r := launch(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": list})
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

// startPair returns a cluster of two servers. The first leaves its clients two seconds to move.
func startPair(t *testing.T) (first, second *testbed.Broker) {
	clustered := func(o *server.Options) {
		o.Cluster = server.ClusterOpts{Name: "pair", Host: "127.0.0.1", Port: -1}
		o.LameDuckGracePeriod, o.LameDuckDuration = 2*time.Second, 3*time.Second
	}
	first = testbed.StartBroker(t, clustered)
	second = testbed.StartBroker(t, clustered, func(o *server.Options) {
		o.Routes = server.RoutesFromStr("nats://" + first.Server.ClusterAddr().String())
	})
	return first, second
}

func TestNoCallFailsWhileAServerIsRetired(t *testing.T) {
	t.Parallel()
	first, second := startPair(t)
	r := launch(t, first, second.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": first.URL + "," + second.URL, "TIMEOUT": "25s"})
	testbed.Eventually(t, "the route carries a call", func() bool { return !roll(r).IsError })
	r.Army.Intercept(standin.SubjectRoll, standin.Delay(20*time.Millisecond))
	r.Army.Intercept(standin.SubjectCreate, standin.Delay(20*time.Millisecond))

	// This read leaves on the first link, and is answered after that has closed.
	release := r.Army.Hold(standin.SubjectList)
	stream := connect(r)
	stream.Send(testbed.CallRequest(1, "gtd_task_list", `{}`))
	r.AwaitHandled(standin.SubjectList, 1)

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
	release()
	stream.Next().ToolResult(t).Want(t, "ok")
	if stored, lost := len(r.Army.Tasks()), r.Metric("aipi_bridge_nats_disconnects_total"); stored != int(creates.Load()) || lost != 0 {
		t.Errorf("%d tasks for %d creates, and %v disconnects", stored, creates.Load(), lost)
	}
}

func TestARetiringServerIsUsedUntilThereIsAnother(t *testing.T) {
	t.Parallel()
	first, second := startPair(t)
	closed := testbed.StartProxy(t, second.Addr)
	closed.Cut()
	r := launch(t, first, second.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": first.URL + ",nats://" + closed.Addr})
	testbed.Eventually(t, "the route carries a call", func() bool { return !roll(r).IsError })
	go first.Server.LameDuckShutdown()
	testbed.Eventually(t, "the server takes no new client", func() bool { return first.Server.Addr() == nil })
	roll(r).Want(t, "ok")
	awaitOutage(r)
	closed.Restore()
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

func TestASlowLinkConnectsAndReconnects(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	link := testbed.StartProxy(t, laggingLink(t, broker.Addr, 800*time.Millisecond))
	r := launch(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": "nats://" + link.Addr})
	r.AwaitReady()
	link.Cut()
	awaitOutage(r)
	link.Restore()
	awaitRecovery(r)
}
