package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
)

const (
	secret      = "a secret for the tests, and no more"
	taskID      = "3f2b8c1e-7a4d-4e9b-9c55-0d6f1a2b3c4d"
	otherID     = "9d1c0b7a-2e3f-4a5b-8c6d-7e8f9a0b1c2d"
	window      = 2 * time.Minute
	callTimeout = 8 * time.Second
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A reply is what a write's Send returns.
type reply struct {
	taskID string
	failed *outcome.Failure
}

var (
	done    = reply{taskID: taskID}
	other   = reply{taskID: otherID}
	refused = reply{failed: &outcome.Failure{Outcome: outcome.Rejected, Detail: "invalid", Certain: true}}
	garbled = reply{failed: outcome.Fail(outcome.BadReply, "garbled")}
)

type sender = func(ctx context.Context, onStandby func()) (string, *outcome.Failure)

func (r reply) send(context.Context, func()) (string, *outcome.Failure) { return r.taskID, r.failed }

func (r reply) is(result Result) bool {
	switch {
	case r.failed == nil:
		return result.State == Done && result.TaskID == r.taskID
	case r.failed.Certain:
		return result.State == NotDone && result.Failure == r.failed
	}
	return result.State == Unknown
}

// silent is a send whose reply never comes.
func silent(ctx context.Context, _ func()) (string, *outcome.Failure) {
	<-ctx.Done()
	return "", garbled.failed
}

func create(title string) Write {
	return Write{
		Write:     outcome.Write{Caller: "kitchen", Tool: "gtd_task_create", CorrelationID: rand.Text()},
		Arguments: fmt.Appendf(nil, `{"title":%q}`, title),
		Admit:     func() *outcome.Failure { return nil },
		Delivery:  new(outcome.Delivery),
	}
}

// complete completes the task that the title fits now.
func complete(title, fits string) Write {
	w := create(title)
	w.Tool = "gtd_task_complete"
	w.Target.ID = fits
	return w
}

// army plays Bot Army's search.
type army struct {
	mu      sync.Mutex
	proofs  map[string]string // task ids, by correlation id or completed task
	down    bool
	lookups int
}

func (a *army) Lookup(_ context.Context, correlationID, completes string) (string, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lookups++
	if a.down {
		return "", false
	}
	return a.proofs[cmp.Or(completes, correlationID)], true
}

func (a *army) Gone(context.Context, string) bool { return false }

// shows makes the write's task visible from now on.
func (a *army) shows(w Write, taskID string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.proofs[cmp.Or(w.Target.ID, w.CorrelationID)] = taskID
}

func (a *army) setDown(down bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.down = down
}

func (a *army) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lookups
}

// rig is a ledger with its Bot Army and its log.
type rig struct {
	*Ledger
	t    *testing.T
	army *army

	monitor *monitor.Monitor
	logMu   sync.Mutex
	log     bytes.Buffer
}

func open(t *testing.T, o Options) *rig {
	t.Helper()
	r := &rig{t: t, army: &army{proofs: map[string]string{}}}
	o.Window = cmp.Or(o.Window, window)
	o.Tasks = r.army
	r.monitor = monitor.New(r, monitor.Build{})
	t.Cleanup(r.monitor.Close)
	o.Monitor = r.monitor
	r.Ledger = testbed.Must(Open(o))
	t.Cleanup(func() { _ = r.Close(0) })
	return r
}

func (r *rig) Write(line []byte) (int, error) {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged(text string) bool {
	time.Sleep(50 * time.Millisecond) // lines are written in the background
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return strings.Contains(r.log.String(), text)
}

// call makes a call with the usual timeout, and delivers its result.
func (r *rig) call(w Write, send sender) Result { return r.callWithin(callTimeout, w, send) }

func (r *rig) callWithin(timeout time.Duration, w Write, send sender) Result {
	ctx, cancel := context.WithTimeout(r.t.Context(), timeout)
	defer cancel()
	w.Send = send
	w.Delivery = new(outcome.Delivery)
	result := r.Do(ctx, w)
	testbed.Check(r.t, outcome.Deliver([]*outcome.Delivery{w.Delivery}, func() error { return nil }))
	return result
}

// sends checks that the write is sent, and has it end in this reply.
func (r *rig) sends(w Write, want reply) Result {
	r.t.Helper()
	result := r.call(w, want.send)
	if result.Repeat || !want.is(result) {
		r.t.Fatalf("%s: got %+v, want it sent", w.Arguments, result)
	}
	return result
}

func (r *rig) neverSend(context.Context, func()) (string, *outcome.Failure) {
	r.t.Error("the write was sent")
	return "", garbled.failed
}

// repeats checks that the write is neither admitted nor sent, and gets this outcome.
func (r *rig) repeats(w Write, want reply) Result {
	r.t.Helper()
	w.Admit = func() *outcome.Failure { return outcome.OverLimit("it was counted", time.Second) }
	result := r.call(w, r.neverSend)
	if !result.Repeat || !want.is(result) {
		r.t.Fatalf("%s: got %+v, want a repeat of %+v", w.Arguments, result, want)
	}
	return result
}

func (r *rig) refuses(w Write, want *outcome.Failure) {
	r.t.Helper()
	if result := r.call(w, r.neverSend); result.State != unsent(want).State || result.Failure != want {
		r.t.Fatalf("%s: got %+v, want %v", w.Arguments, result, want)
	}
}

// abandons sends the write and gives up on it. Its late reply goes into the channel.
func (r *rig) abandons(w Write) chan<- reply {
	r.t.Helper()
	replies := make(chan reply, 1)
	ctx, giveUp := context.WithTimeout(r.t.Context(), callTimeout)
	defer giveUp()
	w.Send = func(ctx context.Context, onStandby func()) (string, *outcome.Failure) {
		giveUp()
		select {
		case late := <-replies:
			return late.send(ctx, onStandby)
		case <-ctx.Done():
			return garbled.send(ctx, onStandby)
		}
	}
	if result := r.Do(ctx, w); result.State != Unknown || result.Repeat {
		r.t.Fatalf("got %+v, want an unknown outcome", result)
	}
	return replies
}

func onFakeTime(t *testing.T, test func(t *testing.T, l *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, open(t, Options{})) })
}

func bucketOn(t *testing.T, conn *nats.Conn, window time.Duration) *Bucket {
	t.Helper()
	return testbed.Must(OpenBucket(t.Context(), func() *nats.Conn { return conn }, secret, window, func(error) {}))
}

func replicaOn(t *testing.T, conn *nats.Conn) *rig {
	return open(t, Options{Window: time.Hour, Bucket: bucketOn(t, conn, time.Hour)})
}

// aloneAndOnReplicas runs a test on one ledger as both a and b, and on two replicas.
func aloneAndOnReplicas(t *testing.T, test func(t *testing.T, a, b *rig)) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) {
		onFakeTime(t, func(t *testing.T, l *rig) { test(t, l, l) })
	})
	t.Run("replicas", func(t *testing.T) {
		broker := testbed.StartBroker(t, testbed.JetStream(t))
		test(t, replicaOn(t, broker.Connect()), replicaOn(t, broker.Connect()))
	})
}

func (r *rig) keyOf(title string) key { return r.argumentsKey(create(title), create(title).Arguments) }
