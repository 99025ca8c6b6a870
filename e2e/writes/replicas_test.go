package writes

import (
	"fmt"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const clusterSecret = "k3Jx9QvT2mWb7LcZ5nRd8HsY4pGf6AeU"

// replica starts another bridge with the same settings and Bot Army, on this broker.
func (s site) replica(broker *testbed.Broker) site {
	env := testbed.Env{"CLUSTER_SECRET": clusterSecret, "WRITE_WINDOW": s.Env["WRITE_WINDOW"]}
	return site{&testbed.Rig{Bridge: testbed.StartBridge(s.T, broker, env), T: s.T, Broker: broker, Army: s.Army}}
}

func startReplica(t *testing.T, window time.Duration, broker ...func(*server.Options)) site {
	t.Parallel()
	return site{testbed.StartRig(t, testbed.Options{
		Env:    testbed.Env{"CLUSTER_SECRET": clusterSecret, "WRITE_WINDOW": window.String()},
		Broker: append(broker, testbed.JetStream(t)),
	})}
}

func TestAnotherReplicaSettlesAWriteAfterItsWindow(t *testing.T) {
	a := startReplica(t, shortWindow)
	b := a.replica(a.Broker)
	release := a.Army.Hold(standin.SubjectCreate)
	a.send(create, milk, standin.SubjectCreate)
	a.Kill()
	release()
	time.Sleep(shortWindow)
	id := a.wantTasks(1)[0].ID
	b.wantRepeat(b.call(create, milk, "ok"), id)
	wantText(t, b.receipts("list"), "done", id)

	a.restart()
	a.AwaitLog("write settled late")
}

func TestReplicasTellARetryOfTheSameWordsFromANewWrite(t *testing.T) {
	a := startReplica(t, time.Minute)
	b := a.replica(a.Broker)
	a.call(create, `{"title":"Oat milk"}`, "ok")
	for range 2 {
		id := a.call(create, `{"title":"Milk"}`, "ok").Data.TaskID
		b.call(complete, `{"title":"milk"}`, "ok")
		a.wantRepeat(a.call(complete, `{"title":"milk"}`, "ok"), id)
	}
	if a.wantTasks(3); a.Army.Handled(standin.SubjectComplete) != 2 {
		t.Errorf("%d completes were sent", a.Army.Handled(standin.SubjectComplete))
	}
}

func TestReplicasAcrossALeafLinkRefuseToWrite(t *testing.T) {
	var hub *server.Options
	a := startReplica(t, time.Minute, func(o *server.Options) {
		o.ServerName, o.LeafNode.Host, o.LeafNode.Port, hub = "hub", "127.0.0.1", -1, o
	})
	leaf := testbed.StartBroker(t, testbed.JetStream(t), func(o *server.Options) {
		link := &url.URL{Scheme: "nats", Host: net.JoinHostPort("127.0.0.1", fmt.Sprint(hub.LeafNode.Port))}
		o.ServerName, o.LeafNode.Remotes = "leaf", []*server.RemoteLeafOpts{{URLs: []*url.URL{link}}}
	})
	testbed.Eventually(t, "the link is up", func() bool { return leaf.Server.NumLeafNodes() == 1 })
	a.call(create, milk, "ok")

	b := a.replica(leaf)
	for _, s := range []site{b, a} {
		wantText(t, s.AwaitLog("degraded", "part", "bucket")["error"], "leaf link")
		s.call(create, milk, "unavailable", "do not share one ledger")
		s.call("gtd_task_list", `{}`, "ok")
	}
	a.wantTasks(1)

	b.Stop()
	a.awaitDegraded(false)
	a.call(create, eggs, "ok")
}

func TestABucketThatTakesNoWriteIsReportedBeforeOneFails(t *testing.T) {
	s := startReplica(t, time.Minute)
	testbed.Check(t, s.Broker.Server.DisableJetStream())
	s.AwaitLog("degraded", "part", "bucket")
	s.awaitDegraded(true)
	s.Broker.Restart()
	s.awaitDegraded(false)
	s.call(create, milk, "ok")
}
