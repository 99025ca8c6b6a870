package troubleshooting

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// behindProxy starts a bridge whose link to the broker can be broken while Bot Army's holds.
func behindProxy(t *testing.T, env testbed.Env, configure ...func(*server.Options)) (*testbed.Rig, *testbed.Proxy) {
	t.Helper()
	broker := testbed.StartBroker(t, configure...)
	link := testbed.StartProxy(t, broker.Addr)
	env["NATS_URL"] = "nats://" + link.Addr
	r := launch(t, broker, broker.StartArmy(standin.Options{}), env)
	r.AwaitReady()
	return r, link
}

func TestTheBridgeStartsWhileNATSIsDown(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*testbed.Proxy){"hanging up": (*testbed.Proxy).Cut, "silent": (*testbed.Proxy).Freeze} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := testbed.StartBroker(t)
			link := testbed.StartProxy(t, broker.Addr)
			fault(link)
			r := launch(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": "nats://" + link.Addr})
			stream := connect(r)
			awaitOutage(r)
			r.AwaitLog("nats disconnected")
			link.Restore()
			awaitRecovery(r)
			stream.Call("random_roll", oneDie).Want(t, "ok")
		})
	}
}

func TestABrokerRestartKeepsStreamsAndDeliversNothingLate(t *testing.T) {
	t.Parallel()
	r := testbed.StartRig(t, testbed.Options{Unlimited: true})
	stream := connect(r)
	r.Broker.Stop()
	awaitOutage(r)
	r.Broker.Restart()
	awaitRecovery(r)
	stream.Call("random_roll", oneDie).Want(t, "ok")
	r.AwaitMetric(1, "aipi_bridge_nats_disconnects_total")
}

func TestABrokenLinkEndsAReadAtOnceWhileAWriteKeepsListening(t *testing.T) {
	t.Parallel()
	r, link := behindProxy(t, testbed.Env{"TIMEOUT": "5m"})
	r.Army.Intercept(standin.SubjectRoll, standin.Drop)
	blind(r)
	release := r.Army.Hold(standin.SubjectCreate)
	stream := connect(r)
	stream.Send(rollRequest(1))
	stream.Send(createRequest(2, "in flight"))
	r.AwaitHandled(standin.SubjectRoll, 1)
	r.AwaitHandled(standin.SubjectCreate, 1)

	link.Cut()
	stream.Next().ToolResult(t).Want(t, "timeout", "link to NATS broke")
	link.Restore()
	r.AwaitReady()
	release()
	stream.Next().ToolResult(t).Want(t, "ok")
	awaitRecovery(r, "in flight")
}

func TestAWriteIntoAFrozenLinkIsUnknownAndMayStillArrive(t *testing.T) {
	t.Parallel()
	r, link := behindProxy(t, testbed.Env{"TIMEOUT": shortTimeout})
	link.Freeze()
	create(r, "in the socket").Want(t, "outcome_unknown", "may have happened")
	awaitOutage(r)
	link.Restore()
	r.AwaitHandled(standin.SubjectCreate, 1)
	r.AwaitReady()
	create(r, "in the socket")
	awaitRecovery(r, "in the socket")
}

// The broker gives the frozen bridge up, so the socket holds the reply, an error and the end.
func TestAReplyThatWaitsInTheSocketOfAFrozenBridgeCounts(t *testing.T) {
	t.Parallel()
	r := testbed.StartRig(t, testbed.Options{
		Env:    testbed.Env{"TIMEOUT": "20s"},
		Broker: []func(*server.Options){func(o *server.Options) { o.PingInterval, o.MaxPingsOut = time.Second, 2 }},
	})
	blind(r)
	release := r.Army.Hold(standin.SubjectCreate)
	stream := connect(r)
	stream.Send(createRequest(1, "in flight"))
	r.AwaitHandled(standin.SubjectCreate, 1)

	r.Pause()
	release()
	testbed.Eventually(t, "the broker has dropped the bridge", func() bool { return r.Broker.Server.NumStaleConnections() > 0 })
	r.Signal(syscall.SIGCONT)
	stream.Next().ToolResult(t).Want(t, "ok")
}

func TestABridgeThatTheBrokerDropsAsASlowConsumerComesBack(t *testing.T) {
	t.Parallel()
	r, link := behindProxy(t, testbed.Env{"TIMEOUT": "5m"}, func(o *server.Options) { o.MaxPending = 2 << 20 })
	inbox := make(chan string, 1)
	r.Army.Intercept(standin.SubjectRoll, func(request *nats.Msg, _ []byte) { inbox <- request.Reply })
	stream := connect(r)
	stream.Send(rollRequest(1))
	r.AwaitHandled(standin.SubjectRoll, 1)

	link.Freeze()
	noisy, unused, noise := r.Broker.Connect(), <-inbox+"-unused", make([]byte, 1<<20)
	for sent := 0; r.Broker.Server.NumSlowConsumers() == 0; sent++ {
		if sent == 100 {
			t.Fatal("the broker never saw a slow consumer")
		}
		testbed.Check(t, noisy.Publish(unused, noise))
		testbed.Check(t, noisy.Flush())
	}
	link.Restore()
	stream.Next().ToolResult(t).Want(t, "timeout", "link to NATS broke")
	r.AwaitMetric(1, "aipi_bridge_nats_disconnects_total")
	awaitRecovery(r)
}

func TestAnOversizedPayloadFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, func(o *server.Options) { o.MaxPayload = 1024 })
	r := launch(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{})
	r.AwaitReady()
	r.Call("gtd_task_create", `{"title":"large","description":"`+strings.Repeat("x", 1000)+`"}`).Want(t, "invalid_arguments", "larger than the NATS broker accepts")
	awaitNATSErrors(r, 1, "oversized")
	wantStatus(r, "/ready", http.StatusOK, "ready")
	awaitRecovery(r)
	if lost := r.Metric("aipi_bridge_nats_disconnects_total"); lost != 0 {
		t.Errorf("the link was lost %v times", lost)
	}
}

// A reload does not tell clients of a lower max_payload. The broker's complaint is one
// after which nats.go would not reconnect.
func TestABridgeThatTheBrokerDropsWithAProtocolErrorComesBack(t *testing.T) {
	t.Parallel()
	var running *server.Options
	broker := testbed.StartBroker(t, func(o *server.Options) { running = o })
	r := launch(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{})
	r.AwaitReady()
	lowered := running.Clone()
	lowered.MaxPayload = 2048
	testbed.Check(t, broker.Server.ReloadOptions(lowered))
	r.Call("internal_docs_query", `{"query":"`+strings.Repeat("x", 3000)+`"}`).Want(t, "timeout", "link to NATS broke")
	if line := r.AwaitLog("nats disconnected"); !strings.Contains(line["detail"], "Maximum Payload") {
		t.Errorf("the log does not give the broker's reason: %v", line)
	}
	awaitRecovery(r)
}

func TestAnAbsentResponderIsCertainOnlyWhileNobodyElseListens(t *testing.T) {
	t.Parallel()
	r := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": shortTimeout}, Unlimited: true})
	r.Army.Stop()
	create(r, "nobody listens").Want(t, "unavailable", "nothing in Bot Army listens")
	wantStatus(r, "/ready", http.StatusOK, "ready")

	watcher := r.Broker.Connect()
	testbed.Must(watcher.SubscribeSync(">"))
	testbed.Check(t, watcher.Flush())
	create(r, "a watcher listens").Want(t, "outcome_unknown", "may have happened")

	r.Army = r.Broker.StartArmy(standin.Options{})
	awaitRecovery(r)
}
