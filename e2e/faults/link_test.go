package faults

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// behindProxy starts a bridge whose link to the broker can be broken while Bot Army's holds.
func behindProxy(t *testing.T, env testbed.Env, configure ...func(*server.Options)) (*rig, *testbed.Proxy) {
	t.Helper()
	broker := testbed.StartBroker(t, configure...)
	link := testbed.StartProxy(t, broker.Addr)
	env["NATS_URL"] = "nats://" + link.Addr
	r := newRig(t, broker, broker.StartArmy(standin.Options{}), env)
	r.AwaitReady()
	return r, link
}

func TestTheBridgeStartsWhileNATSIsDown(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*testbed.Proxy){"hanging up": (*testbed.Proxy).Cut, "silent": (*testbed.Proxy).Freeze} {
		t.Run(name, func(t *testing.T) {
			broker := testbed.StartBroker(t)
			link := testbed.StartProxy(t, broker.Addr)
			fault(link)
			r := newRig(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": "nats://" + link.Addr})
			stream := r.client.Connect()
			r.awaitOutage()
			r.AwaitLog("nats disconnected")
			link.Restore()
			r.awaitRecovery()
			r.want(stream.Call("random_roll", oneDie), "ok", "")
		})
	}
}

func TestABrokerRestartKeepsStreamsAndDeliversNothingLate(t *testing.T) {
	t.Parallel()
	r := start(t, testbed.Env{})
	stream := r.client.Connect()
	r.broker.Stop()
	r.awaitOutage()
	r.broker.Restart()
	r.awaitRecovery()
	r.want(stream.Call("random_roll", oneDie), "ok", "")
	r.awaitMetric(1, "nats_disconnects_total")
}

// nats.go by itself gives up after two minutes.
func TestALongOutageHeals(t *testing.T) {
	t.Parallel()
	outage := 3 * time.Second // enough to reach the slowest pace of dialling
	if *long {
		outage = 130 * time.Second
	}
	r, link := behindProxy(t, testbed.Env{})
	link.Cut()
	r.awaitOutage()
	time.Sleep(outage)
	r.awaitOutage()
	link.Restore()
	r.awaitRecovery()
}

func TestTheBridgeMovesToAnotherListedServer(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	first, second := testbed.StartProxy(t, broker.Addr), testbed.StartProxy(t, broker.Addr)
	second.Cut()
	r := newRig(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": "nats://" + first.Addr + ",nats://" + second.Addr})
	r.AwaitReady()
	second.Restore()
	first.Cut()
	r.AwaitLog("nats connected", "detail", second.Addr)
	r.awaitRecovery()
}

func TestABrokenLinkEndsAReadAtOnceWhileAWriteKeepsListening(t *testing.T) {
	t.Parallel()
	r, link := behindProxy(t, testbed.Env{"TIMEOUT": "5m"})
	r.army.Intercept(standin.SubjectRoll, standin.Drop)
	release := r.hold(standin.SubjectCreate)
	stream := r.client.Connect()
	stream.Send(rollRequest(1))
	stream.Send(testbed.CallRequest(2, "gtd_task_create", titled("in flight")))
	r.awaitHandled(standin.SubjectRoll, 1)
	r.awaitHandled(standin.SubjectCreate, 1)

	link.Cut()
	r.want(stream.Next().ToolResult(t), "timeout", "link to NATS broke")
	link.Restore()
	r.AwaitReady()
	release()
	r.want(stream.Next().ToolResult(t), "ok", "")
	r.awaitRecovery("in flight")
}

func TestAWriteIntoAFrozenLinkIsUnknownAndMayStillArrive(t *testing.T) {
	t.Parallel()
	r, link := behindProxy(t, testbed.Env{"TIMEOUT": "1500ms"})
	link.Freeze()
	r.want(r.create("in the socket"), "outcome_unknown", "may have happened")
	r.awaitOutage()
	link.Restore()
	r.awaitHandled(standin.SubjectCreate, 1)
	r.AwaitReady()
	r.create("in the socket")
	r.awaitRecovery("in the socket")
}

func TestABridgeThatTheBrokerDropsAsASlowConsumerComesBack(t *testing.T) {
	t.Parallel()
	r, link := behindProxy(t, testbed.Env{"TIMEOUT": "5m"}, func(o *server.Options) { o.MaxPending = 2 << 20 })
	inbox := make(chan string, 1)
	r.army.Intercept(standin.SubjectRoll, func(request *nats.Msg, _ []byte) { inbox <- request.Reply })
	stream := r.client.Connect()
	stream.Send(rollRequest(1))
	r.awaitHandled(standin.SubjectRoll, 1)

	link.Freeze()
	noisy, unused, noise := r.broker.Connect(), <-inbox+"-unused", make([]byte, 1<<20)
	for sent := 0; r.broker.Server.NumSlowConsumers() == 0; sent++ {
		if sent == 100 {
			t.Fatal("the broker never saw a slow consumer")
		}
		check(t, noisy.Publish(unused, noise))
		check(t, noisy.Flush())
	}
	link.Restore()
	r.want(stream.Next().ToolResult(t), "timeout", "link to NATS broke")
	r.awaitMetric(1, "nats_disconnects_total")
	r.awaitRecovery()
}

func TestAnOversizedPayloadFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, func(o *server.Options) { o.MaxPayload = 1024 })
	r := newRig(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{})
	r.AwaitReady()
	r.want(r.client.Call("gtd_task_create", `{"title":"large","description":"`+strings.Repeat("x", 1000)+`"}`),
		"invalid_arguments", "larger than the NATS broker accepts")
	r.awaitMetric(1, "nats_errors_total", "kind", "oversized")
	r.wantStatus("/ready", http.StatusOK, "ready")
	r.awaitRecovery()
	if lost := r.Metric("aipi_bridge_nats_disconnects_total"); lost != 0 {
		t.Errorf("the link was lost %v times", lost)
	}
}

func TestAnAbsentResponderIsCertainOnlyWhileNobodyElseListens(t *testing.T) {
	t.Parallel()
	r := start(t, testbed.Env{"TIMEOUT": "1500ms"})
	r.army.Stop()
	r.want(r.create("nobody listens"), "unavailable", "nothing in Bot Army listens")
	r.wantStatus("/ready", http.StatusOK, "ready")

	watcher := r.broker.Connect()
	must(watcher.SubscribeSync(">"))
	check(t, watcher.Flush())
	r.want(r.create("a watcher listens"), "outcome_unknown", "may have happened")

	r.army = r.broker.StartArmy(standin.Options{})
	r.awaitRecovery()
}
