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

// anotherReplica starts another bridge with the same settings and Bot Army, on this broker.
func anotherReplica(s *testbed.Rig, broker *testbed.Broker) *testbed.Rig {
	env := testbed.Env{"CLUSTER_SECRET": clusterSecret, "WRITE_WINDOW": s.Env["WRITE_WINDOW"]}
	return &testbed.Rig{Bridge: testbed.StartBridge(s.T, broker, env), T: s.T, Broker: broker, Army: s.Army}
}

func startReplica(t *testing.T, window time.Duration, broker ...func(*server.Options)) *testbed.Rig {
	t.Parallel()
	return testbed.StartRig(t, testbed.Options{
		Env:    testbed.Env{"CLUSTER_SECRET": clusterSecret, "WRITE_WINDOW": window.String()},
		Broker: append(broker, testbed.JetStream(t)),
	})
}

func TestAnotherReplicaSettlesAWriteAfterItsWindow(t *testing.T) {
	a := startReplica(t, shortWindow)
	b := anotherReplica(a, a.Broker)
	release := a.Army.Hold(standin.SubjectCreate)
	send(a, create, milk, standin.SubjectCreate)
	a.Kill()
	release()
	time.Sleep(shortWindow)
	id := a.WantTasks(1)[0].ID
	wantRepeat(b, b.Expect(create, milk, "ok"), id)
	testbed.Contains(t, runReceipts(b, "list"), "done", id[:8])

	a.RestartReady()
	a.AwaitLog("write settled late")
}

func TestReplicasTellARetryOfTheSameWordsFromANewWrite(t *testing.T) {
	a := startReplica(t, time.Minute)
	b := anotherReplica(a, a.Broker)
	a.Expect(create, `{"title":"Oat milk"}`, "ok")
	for range 2 {
		id := a.Expect(create, `{"title":"Milk"}`, "ok").Data.TaskID
		b.Expect(complete, `{"title":"milk"}`, "ok")
		wantRepeat(a, a.Expect(complete, `{"title":"milk"}`, "ok"), id)
	}
	a.WantTasks(3)
	if a.Army.Handled(standin.SubjectComplete) != 2 {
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
	a.Expect(create, milk, "ok")

	b := anotherReplica(a, leaf)
	for _, s := range []*testbed.Rig{b, a} {
		testbed.Contains(t, s.AwaitLog("degraded", "part", "bucket")["error"], "leaf link")
		s.Expect(create, milk, "outcome_unknown", "do not share one ledger")
		s.Expect("gtd_task_list", `{}`, "ok")
	}
	a.WantTasks(1)

	b.Stop()
	awaitDegraded(a, false)
	a.Expect(create, eggs, "ok")
}

func TestABucketThatTakesNoWriteIsReportedBeforeOneFails(t *testing.T) {
	s := startReplica(t, time.Minute)
	testbed.Check(t, s.Broker.Server.DisableJetStream())
	s.AwaitLog("degraded", "part", "bucket")
	awaitDegraded(s, true)
	s.Broker.Restart()
	awaitDegraded(s, false)
	s.Expect(create, milk, "ok")
}
