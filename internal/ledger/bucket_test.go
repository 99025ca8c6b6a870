package ledger

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/outcome"
)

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
			_, err := OpenBucket(t.Context(), func() *nats.Conn { return conn }, secret, time.Hour, nil)
			if err == nil || !strings.Contains(err.Error(), "nats-server -js") {
				t.Fatal(err)
			}
		})
	}
}

func TestWithoutABrokerOpeningSaysWhatToCheck(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := OpenBucket(ctx, func() *nats.Conn { return nil }, secret, time.Hour, nil)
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
	bucketOn(t, conn, time.Minute)
	l := replicaOn(t, conn)
	l.sends(create("milk"), done)
	l.repeats(create("milk"), done)

	bucketOn(t, conn, time.Minute)
	if kept := testbed.Must(testbed.Must(jetstream.New(conn)).Stream(t.Context(), streamName)).CachedInfo().Config; kept.MaxAge != 2*time.Hour || conn.LastError() != nil {
		t.Errorf("entries are kept for %v, want the longest time (%v)", kept.MaxAge, conn.LastError())
	}
}

func TestAClaimWhoseAnswerIsLostDoesNotHoldBackTheRetry(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t))
	conn, link := through(t, broker)
	a, b := replicaOn(t, conn), replicaOn(t, broker.Connect())
	w := create("milk")
	w.Admit = func() *outcome.Failure { link.Freeze(); return nil }
	a.refuses(w, errBucket)
	link.Restore() // the claim arrives only now
	b.sends(create("milk"), done)
}

func TestAnOutcomeIsStoredOnceTheBucketIsBack(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t))
	conn, link := through(t, broker)
	a, b := replicaOn(t, conn), replicaOn(t, broker.Connect())
	result := a.call(create("milk"), func(context.Context, func()) (string, *outcome.Failure) {
		link.Cut()
		return taskID, nil
	})
	if !done.is(result) {
		t.Fatalf("got %+v", result)
	}
	// It cannot tell whether another replica has completed the task since.
	if result := a.callWithin(retryInterval, create("milk"), a.neverSend); result.Failure != errBucket {
		t.Fatalf("got %+v", result)
	}
	// A call waits out a short outage.
	time.AfterFunc(retryInterval, link.Restore)
	a.repeats(create("milk"), done)
	b.repeats(create("milk"), done)
}

func TestADeletedBucketIsMadeAgain(t *testing.T) {
	t.Parallel()
	conn := testbed.StartBroker(t, testbed.JetStream(t)).Connect()
	l := replicaOn(t, conn)
	testbed.Check(t, testbed.Must(jetstream.New(conn)).DeleteKeyValue(t.Context(), bucketName))
	l.sends(create("milk"), done)
	replicaOn(t, conn).repeats(create("milk"), done)
}

func TestAFullBucketRefusesNewWrites(t *testing.T) {
	t.Parallel()
	conn := testbed.StartBroker(t, testbed.JetStream(t)).Connect()
	l := replicaOn(t, conn)
	l.sends(create("milk"), done)

	small := l.options.Bucket.config(1)
	small.MaxMsgs = 8
	testbed.Must(testbed.Must(jetstream.New(conn)).UpdateStream(t.Context(), small))
	for i := range small.MaxMsgs {
		l.call(create(fmt.Sprint(i)), other.send)
	}
	l.refuses(create("eggs"), errFull)
	l.repeats(create("milk"), done)

	bucketOn(t, conn, time.Hour) // a start enlarges a bucket that is too small
	l.sends(create("eggs"), done)
}

func TestASenderLearnsWhatAnotherReplicaHasProved(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, testbed.JetStream(t))
	a, b := replicaOn(t, broker.Connect()), replicaOn(t, broker.Connect())
	w := create("milk")
	b.army.shows(w, taskID)
	late := a.abandons(w)
	if result := b.callWithin(2*time.Second, create("milk"), b.neverSend); !done.is(result) {
		t.Fatalf("got %+v", result)
	}
	late <- garbled // which must not undo the proof
	a.repeats(create("milk"), done)
	if !a.logged(w.CorrelationID + `","by":"replica"`) {
		t.Error("the sender has not logged it")
	}
}

func TestAValueThatNoReplicaPutThereIsNeverBelieved(t *testing.T) {
	t.Parallel()
	conn := testbed.StartBroker(t, testbed.JetStream(t)).Connect()
	l := replicaOn(t, conn)
	kv := testbed.Must(testbed.Must(jetstream.New(conn)).KeyValue(t.Context(), bucketName))
	l.sends(create("milk"), done)
	milk, eggs := l.keyOf("milk").shared, l.keyOf("eggs").shared
	stranger := testbed.Must(OpenBucket(t.Context(), func() *nats.Conn { return conn }, "another secret", time.Hour, nil))
	for _, sealed := range [][]byte{
		testbed.Must(kv.Get(t.Context(), milk)).Value(),
		stranger.seal(eggs, value{record: record{State: Done, Until: time.Now().Add(time.Hour)}}),
		[]byte(`{"state":1}`), {valueVersion}, nil,
	} {
		testbed.Must(kv.Put(t.Context(), eggs, sealed))
		l.refuses(create("eggs"), errBucket)
	}
}

// Each sample is a key and a value that a release wrote. Never regenerate one.
func TestValuesOfEarlierReleasesStillOpen(t *testing.T) {
	t.Parallel()
	l := replicaOn(t, testbed.StartBroker(t, testbed.JetStream(t)).Connect())
	sent := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	for file, want := range map[string]record{
		"bucket-v1.txt": {State: Done, TaskID: taskID, Until: sent.Add(window)},
		"bucket-v1-remembered.txt": {
			State: Done, TaskID: taskID, CorrelationID: "c1", Completes: taskID,
			Sent: sent, Until: sent.Add(window), Remembered: sent.Add(time.Hour),
		},
	} {
		sample := strings.Fields(string(testbed.Must(os.ReadFile("testdata/" + file))))
		key := l.keyOf("Oil the gate").shared
		got, err := l.options.Bucket.open(key, testbed.Must(hex.DecodeString(sample[1])))
		if key != sample[0] || err != nil || got.record != want {
			t.Errorf("%s: key %s: %+v, %v", file, key, got, err)
		}
	}
}
