package ledger

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"sync/atomic"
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
	conn := testbed.Must(nats.Connect(link.Addr, nats.ReconnectBufSize(-1), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond)))
	t.Cleanup(conn.Close)
	return conn, link
}

func TestWithoutJetStreamOpeningSaysSo(t *testing.T) {
	t.Parallel()
	for name, watched := range map[string]bool{"alone": false, "with a watcher on every subject": true} {
		t.Run(name, func(t *testing.T) {
			conn := testbed.StartBroker(t).Connect()
			if watched {
				testbed.Must(conn.SubscribeSync(">"))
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
			Publish:   &server.SubjectPermission{Allow: append(BucketSubjects(), "aipi-bridge.relay.>")},
			Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>", "aipi-bridge.relay.>"}},
		}}}
	})
	conn := broker.Connect()
	bucketOn(t, conn, time.Minute, 10)
	l := replicaOn(t, conn)
	l.sends(create("milk"), done)
	l.repeats(create("milk"), done)

	bucketOn(t, conn, time.Minute, 10)
	if kept := testbed.Must(testbed.Must(jetstream.New(conn)).Stream(t.Context(), streamName)).CachedInfo().Config; kept.MaxAge != 2*time.Hour || kept.MaxMsgs != capacity || conn.LastError() != nil {
		t.Errorf("%d entries are kept for %v, want the largest limits (%v)", kept.MaxMsgs, kept.MaxAge, conn.LastError())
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
	// It cannot tell whether another replica has completed the task since.
	a.repeats(create("milk"), Outcome{Detail: ErrStore.Error()})
	a.refuses(create("eggs"), ErrStore)
	link.Restore()
	b.repeats(create("milk"), done)
	a.sends(create("eggs"), done)
}

func TestACallWaitsOutAShortOutageOfTheBucket(t *testing.T) {
	t.Parallel()
	conn, link := through(t, testbed.StartBroker(t, testbed.JetStream(t)))
	l := replicaOn(t, conn)
	l.sends(create("milk"), done)
	link.Cut()
	time.AfterFunc(2*requestTimeout, link.Restore)
	if result, _ := l.call(create("milk"), l.neverSend); result.Outcome != done {
		t.Errorf("%+v", result)
	}
}

func TestADeletedBucketIsMadeAgain(t *testing.T) {
	t.Parallel()
	conn := testbed.StartBroker(t, testbed.JetStream(t)).Connect()
	l := replicaOn(t, conn)
	if err := testbed.Must(jetstream.New(conn)).DeleteKeyValue(t.Context(), bucketName); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "a write succeeds", func() bool {
		_, err := l.Do(t.Context(), create("milk"), admitted, func(context.Context, func()) Outcome { return done })
		return err == nil
	})
	l.repeats(create("milk"), done)
}

func TestAFullBucketRefusesAndIsDegraded(t *testing.T) {
	t.Parallel()
	conn := testbed.StartBroker(t, testbed.JetStream(t)).Connect()
	l := open(t, Options{Window: time.Hour, Store: bucketOn(t, conn, time.Hour, 8)})
	l.sends(create("milk"), done)
	testbed.Eventually(t, "the bucket is full", func() bool {
		_, err := l.Do(t.Context(), create(rand.Text()), admitted, func(context.Context, func()) Outcome { return unknown })
		return errors.Is(err, ErrFull)
	})
	l.repeats(create("milk"), done)
	testbed.Eventually(t, "that is reported", func() bool { return l.recorder.DegradedParts() != nil })

	bucketOn(t, conn, time.Hour, capacity)
	testbed.Eventually(t, "the room is noticed", func() bool { return l.recorder.DegradedParts() == nil })
}

func TestAnotherReplicaSettlesAWriteAndItsSenderLearnsOfIt(t *testing.T) {
	t.Parallel()
	broker, blind, seeing := testbed.StartBroker(t, testbed.JetStream(t)), &searcher{down: true}, &searcher{}
	replica := func(army *searcher) *rig {
		return open(t, Options{Window: time.Hour, Look: army.look, Store: bucketOn(t, broker.Connect(), time.Hour, capacity)})
	}
	a, b := replica(blind), replica(seeing)
	garbled, unanswered := create("garbled"), create("unanswered")
	seeing.shows(garbled, taskID)
	seeing.shows(unanswered, otherID)
	a.sends(garbled, unknown)
	reply := a.abandons(unanswered)
	b.repeats(create("garbled"), done)
	b.repeats(create("unanswered"), other)

	reply <- unknown // which must not undo what the other replica has proved
	for _, w := range []Write{garbled, unanswered} {
		testbed.Eventually(t, "the sender logs it", func() bool { return a.logged(w.CorrelationID + " by=replica") })
	}
	a.repeats(create("unanswered"), other)
}

func TestTheBucketFollowsANewConnection(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t))
	var conn atomic.Pointer[nats.Conn]
	conn.Store(broker.Connect())
	l := open(t, Options{Window: time.Hour, Store: testbed.Must(OpenBucket(t.Context(), conn.Load, secret, time.Hour))})
	l.sends(create("milk"), done)
	conn.Load().Close()
	broker.Restart()
	conn.Store(broker.Connect())
	l.repeats(create("milk"), done)
}

func TestAValueThatNoReplicaPutThereIsNeverBelieved(t *testing.T) {
	t.Parallel()
	conn := testbed.StartBroker(t, testbed.JetStream(t)).Connect()
	l := replicaOn(t, conn)
	kv := testbed.Must(testbed.Must(jetstream.New(conn)).KeyValue(t.Context(), bucketName))
	l.sends(create("milk"), done)
	milk, eggs := l.store.key(create("milk").identity()), l.store.key(create("eggs").identity())
	for _, value := range [][]byte{
		testbed.Must(kv.Get(t.Context(), string(milk))).Value(),
		testbed.Must(testbed.Must(newSealer("another secret")).seal(eggs, entry{Outcome: done, Until: time.Now().Add(time.Hour)})),
		[]byte(`{"state":1}`), {valueVersion}, nil,
	} {
		testbed.Must(kv.Put(t.Context(), string(eggs), value))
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
	sample := strings.Fields(string(testbed.Must(os.ReadFile("testdata/bucket-v1.txt"))))
	s := testbed.Must(newSealer(secret))
	k := s.key(create("Oil the gate").identity())
	got, err := s.open(k, testbed.Must(hex.DecodeString(sample[1])))
	// Its reason, "reason", is no outcome's word, and only a write that is NotDone has a use for one.
	want := entry{
		Outcome: Outcome{State: Done, Detail: "detail", TaskID: taskID},
		Until:   time.Date(2000, 1, 1, 0, 2, 0, 0, time.UTC), Attempt: "attempt", Pending: true, Mark: true,
	}
	if string(k) != sample[0] || err != nil || got != want {
		t.Fatalf("key %s: %+v, %v", k, got, err)
	}
}
