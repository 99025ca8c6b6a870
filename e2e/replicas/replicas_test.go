// Package replicas tests built bridges that share a secret and act as one. The
// tests behind nginx need the tag `external`.
package replicas

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	secret = "cluster-secret-0123456789abcdef"
	create = "gtd_task_create"
	milk   = `{"title":"Buy milk"}`
)

func launch(t *testing.T, natsURL string, env testbed.Env) *testbed.Bridge {
	t.Helper()
	all := testbed.Env{"NATS_URL": natsURL, "CLUSTER_SECRET": secret}
	maps.Copy(all, env)
	replica := testbed.LaunchBridge(t, all)
	replica.AwaitReady()
	return replica
}

// withCaller names a callers file whose one caller, hall, has this entry.
func withCaller(t *testing.T, entry string) testbed.Env {
	return testbed.Env{"CALLERS_FILE": testbed.TempFile(t, testbed.CallersFile(map[string]string{"hall": entry}))}
}

// pair is two replicas on one broker.
type pair struct {
	*testbed.Rig
	a, b *testbed.Bridge
}

func startPair(t *testing.T, env testbed.Env) pair {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{NoBridge: true, Broker: []func(*server.Options){testbed.JetStream(t)}})
	return pair{rig, launch(t, rig.Broker.URL, env), launch(t, rig.Broker.URL, env)}
}

// across opens a stream on one replica and posts to the other.
func (p pair) across(token string) *testbed.Stream {
	stream := p.a.Client(token).Open()
	stream.Via = p.b.Client(token)
	stream.RPC("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"testbed","version":"1"}}`)
	return stream
}

func TestAWriteHappensOnceAcrossReplicas(t *testing.T) {
	p := startPair(t, nil)
	first := p.across(testbed.Token).Call(create, milk).Want(t, "ok")
	for _, replica := range []*testbed.Bridge{p.a, p.b} {
		if again := replica.Client(testbed.Token).Call(create, milk); !again.Data.Repeat || again.Data.TaskID != first.Data.TaskID {
			t.Fatalf("got %+v, want a repeat of %+v", again, first)
		}
	}
	p.WantTasks(1)

	p.b.Client(testbed.Token).Call("gtd_task_complete", fmt.Sprintf(`{"task_id":%q}`, first.Data.TaskID)).Want(t, "ok")
	p.a.Client(testbed.Token).Call(create, milk).Want(t, "ok")
	p.WantTasks(2)
}

func TestAWriteIsNotRepeatedWhenItsSenderDies(t *testing.T) {
	p := startPair(t, testbed.Env{"TIMEOUT": "2s"})
	p.Army.Hold(standin.SubjectCreate)
	p.Army.Intercept(standin.SubjectSearch, standin.Replace(""))
	p.Army.Intercept(standin.SubjectList, standin.Replace(""))
	p.a.Client(testbed.Token).Connect().Send(testbed.CallRequest(1, create, milk))
	p.AwaitHandled(standin.SubjectCreate, 1)
	p.a.Kill()
	// The other replica can only look for the task, which proves nothing while Bot Army's replies are lost.
	p.b.Client(testbed.Token).Call(create, milk).Want(t, "outcome_unknown")
	p.Army.Intercept(standin.SubjectSearch, standin.Deliver)
	testbed.Eventually(t, "the write is settled", func() bool {
		return p.b.Client(testbed.Token).Call(create, milk).Data.TaskID == p.Army.Tasks()[0].ID
	})
	p.WantTasks(1)
}

func TestTheSweepOfAnotherReplicasListCounts(t *testing.T) {
	p := startPair(t, testbed.Env{"TIMEOUT": "3s"})
	p.Army.Add(standin.Task{Title: "Oil the gate"}.Expired())
	p.Army.SweepAfter(standin.SubjectComplete)
	p.a.Client(testbed.Token).Call("gtd_task_list", `{}`).Want(t, "ok")
	byID := fmt.Sprintf(`{"task_id":%q}`, p.Army.Tasks()[0].ID)
	testbed.Eventually(t, "it is completed", func() bool { return !p.b.Client(testbed.Token).Call("gtd_task_complete", byID).IsError })
	testbed.Eventually(t, "the sweeps end", func() bool { return !p.Army.Sweeping() })
	if status := p.Army.Tasks()[0].Status; status != "completed" {
		t.Fatalf("the task is %s", status)
	}
}

func wantNoSession(t *testing.T, response testbed.Response) {
	t.Helper()
	if response.Status != http.StatusNotFound {
		t.Fatalf("got %d %s, want 404", response.Status, response.Body)
	}
}

func wantUnreachable(t *testing.T, response testbed.Response) {
	t.Helper()
	if response.Status != http.StatusServiceUnavailable || response.Reason() != "relay_unavailable" || response.Header.Get("Retry-After") == "" {
		t.Fatalf("got %d %s, want 503", response.Status, response.Body)
	}
}

func TestADeadReplicasSessionIsNotFound(t *testing.T) {
	p := startPair(t, nil)
	stream := p.across(testbed.Token)
	p.a.Kill()
	wantNoSession(t, stream.Post(testbed.CallRequest(1, create, milk)))
	p.a.Restart()
	p.a.AwaitReady()
	wantNoSession(t, stream.Post(testbed.CallRequest(1, create, milk)))

	// A watcher on every subject turns the broker's "no responders" into silence, which proves nothing.
	watch(t, p.Broker)
	wantUnreachable(t, stream.Post(testbed.CallRequest(1, create, milk)))
	p.WantTasks(0)
}

func TestASessionBelongsToItsCallerOnEveryReplica(t *testing.T) {
	p, other := startPair(t, withCaller(t, "tools: all")), testbed.TokenOf("hall")
	stream := p.across(testbed.Token)
	call := testbed.CallRequest(1, create, milk)

	foreign := p.b.Client(other).Do(http.MethodPost, stream.Endpoint, call)
	wantNoSession(t, foreign)
	_, id, _ := strings.Cut(stream.Endpoint, "=")
	for _, at := range []int{0, len(id) / 2, len(id) - 2} {
		altered := id[:at] + map[bool]string{true: "B", false: "A"}[id[at] == 'A'] + id[at+1:]
		forged := stream.Via.Do(http.MethodPost, "/messages?sessionId="+altered, call)
		wantNoSession(t, forged)
		if forged.Body != foreign.Body {
			t.Errorf("a foreign session can be told from an unknown one: %s, %s", foreign.Body, forged.Body)
		}
	}
	stranger := launch(t, p.Broker.URL, testbed.Env{"CLUSTER_SECRET": "another-" + secret})
	wantNoSession(t, stranger.Client(testbed.Token).Do(http.MethodPost, stream.Endpoint, call))
	p.WantTasks(0)

	// Nor is one caller's write a repeat of another's.
	stream.Call(create, milk).Want(t, "ok")
	p.across(other).Call(create, milk).Want(t, "ok")
	p.WantTasks(2)
}

func TestWithoutJetStreamAReplicaDoesNotStart(t *testing.T) {
	t.Parallel()
	out := testbed.Run(t, testbed.Env{
		"NATS_URL": testbed.StartBroker(t).URL, "CLUSTER_SECRET": secret,
		"TOKEN": testbed.Token, "PORT": "0", "ADMIN_ADDR": "127.0.0.1:0", "STATE_DIR": t.TempDir(),
	}, "serve")
	if out.Code != 1 || !strings.Contains(out.Stderr, "JetStream") || !strings.Contains(out.Stderr, "CLUSTER_SECRET") {
		t.Fatalf("%+v", out)
	}
}

func TestWithoutTheBucketNoWriteIsSentAndReadsGoOn(t *testing.T) {
	p := startPair(t, testbed.Env{"TIMEOUT": "4s"}) // a write waits that long for the bucket
	if err := p.Broker.Server.DisableJetStream(); err != nil {
		t.Fatal(err)
	}
	stream := p.across(testbed.Token)
	stream.Call(create, milk).Want(t, "outcome_unknown")
	stream.Call("gtd_task_list", `{}`).Want(t, "ok")
	p.WantTasks(0)

	p.Broker.Restart()
	testbed.Eventually(t, "writes work again", func() bool { return !p.b.Client(testbed.Token).Call(create, milk).IsError })
	p.WantTasks(1)
}
