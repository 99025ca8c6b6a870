package ledger

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"aipibridge/e2e/testbed"
)

func replicaOn(t *testing.T, conn *nats.Conn) *rig {
	return open(t, Options{Window: time.Hour, Store: bucketOn(t, conn, time.Hour, capacity)})
}

// through connects to the broker over a link that can be broken.
func through(t *testing.T, broker *testbed.Broker) (*nats.Conn, *testbed.Proxy) {
	link := testbed.StartProxy(t, broker.Addr)
	conn := must(nats.Connect(link.Addr, nats.ReconnectBufSize(-1), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond)))
	t.Cleanup(conn.Close)
	return conn, link
}

func TestWithoutJetStreamOpeningSaysSo(t *testing.T) {
	t.Parallel()
	for name, watched := range map[string]bool{"alone": false, "with a watcher on every subject": true} {
		t.Run(name, func(t *testing.T) {
			conn := testbed.StartBroker(t).Connect()
			if watched {
				must(conn.SubscribeSync(">"))
			}
			_, err := OpenBucket(t.Context(), func() *nats.Conn { return conn }, secret, time.Hour)
			if err == nil || !strings.Contains(err.Error(), "nats-server -js") {
				t.Fatal(err)
			}
		})
	}
}

func TestWithoutABrokerOpeningSaysWhatToCheck(t *testing.T) {
	_, err := OpenBucket(ended(t), func() *nats.Conn { return nil }, secret, time.Hour)
	if err == nil || !strings.Contains(err.Error(), "check that NATS is up") {
		t.Fatal(err)
	}
}

func TestBucketSubjectsAreEnough(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t), func(o *server.Options) {
		o.NoAuthUser = "bridge"
		o.Users = []*server.User{{Username: "bridge", Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: BucketSubjects()},
			Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
		}}}
	})
	conn := broker.Connect()
	bucketOn(t, conn, time.Minute, capacity)
	l := replicaOn(t, conn)
	l.sends(create("milk"), done)
	l.repeats(create("milk"), done)

	bucketOn(t, conn, time.Minute, capacity)
	if kept := must(must(jetstream.New(conn)).Stream(t.Context(), streamName)).CachedInfo().Config.MaxAge; kept != time.Hour {
		t.Errorf("entries are kept for %v, want the longest window", kept)
	}
}

func TestAClaimWhoseAnswerIsLostDoesNotHoldBackTheRetry(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t))
	conn, link := through(t, broker)
	l := replicaOn(t, conn)
	_, err := l.Do(t.Context(), create("milk"), func() error { link.Freeze(); return nil }, l.neverSend)
	if !errors.Is(err, ErrStore) {
		t.Fatal(err)
	}
	link.Restore() // the claim arrives only now
	l.sends(create("milk"), done)
}

func TestAnOutcomeIsStoredOnceTheBucketIsBack(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t))
	conn, link := through(t, broker)
	a, b := replicaOn(t, conn), replicaOn(t, broker.Connect())
	result, err := a.Do(t.Context(), create("milk"), admitted, func(context.Context, func()) Outcome { link.Cut(); return done })
	if err != nil || result.Outcome != done {
		t.Fatalf("got %+v, %v", result, err)
	}
	a.repeats(create("milk"), done)
	a.refuses(create("eggs"), ErrStore)
	link.Restore()
	b.repeats(create("milk"), done)
	a.sends(create("eggs"), done)
}

func TestADeletedBucketIsMadeAgain(t *testing.T) {
	t.Parallel()
	conn := testbed.StartBroker(t, testbed.JetStream(t)).Connect()
	l := replicaOn(t, conn)
	if err := must(jetstream.New(conn)).DeleteKeyValue(t.Context(), bucketName); err != nil {
		t.Fatal(err)
	}
	l.refuses(create("milk"), ErrStore)
	l.sends(create("milk"), done)
}

func TestTheBucketFollowsANewConnection(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t))
	conn := broker.Connect()
	l := open(t, Options{Window: time.Hour, Store: must(OpenBucket(t.Context(), func() *nats.Conn { return conn }, secret, time.Hour))})
	l.sends(create("milk"), done)
	conn.Close()
	broker.Restart()
	conn = broker.Connect()
	l.repeats(create("milk"), done)
}

func TestAValueThatNoReplicaPutThereIsNeverBelieved(t *testing.T) {
	t.Parallel()
	conn := testbed.StartBroker(t, testbed.JetStream(t)).Connect()
	l := replicaOn(t, conn)
	kv := must(must(jetstream.New(conn)).KeyValue(t.Context(), bucketName))
	l.sends(create("milk"), done)
	milk, eggs := l.store.key(create("milk").identity()), l.store.key(create("eggs").identity())
	for _, value := range [][]byte{
		must(kv.Get(t.Context(), string(milk))).Value(),
		must(must(newSealer("another secret")).seal(eggs, entry{Outcome: done, Until: time.Now().Add(time.Hour)})),
		[]byte(`{"state":1}`), {valueVersion}, nil,
	} {
		must(kv.Put(t.Context(), string(eggs), value))
		l.refuses(create("eggs"), ErrStore)
	}
}

func TestTheBucketOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartCluster(t)
	l := replicaOn(t, cluster.Nodes[0].Connect())
	l.sends(create("milk"), done)
	cluster.Leader(streamName).Kill()
	testbed.Eventually(t, "the repeat is answered", func() bool {
		result, err := l.Do(t.Context(), create("milk"), admitted, l.neverSend)
		return err == nil && result.Outcome == done
	})
}

// The sample is a key and a value that format version 1 wrote. Never regenerate it.
func TestVersion1ValuesStillOpen(t *testing.T) {
	sample := strings.Fields(string(must(os.ReadFile("testdata/bucket-v1.txt"))))
	s := must(newSealer(secret))
	k := s.key(create("Oil the gate").identity())
	got, err := s.open(k, must(hex.DecodeString(sample[1])))
	// Its reason, "reason", is no outcome's word, and only a write that is NotDone has a use for one.
	want := entry{Outcome{State: Done, Detail: "detail", TaskID: taskID}, time.Date(2000, 1, 1, 0, 2, 0, 0, time.UTC), "attempt", true, true}
	if string(k) != sample[0] || err != nil || got != want {
		t.Fatalf("key %s: %+v, %v", k, got, err)
	}
}
