package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
)

const (
	secret  = "a secret for the tests, and no more"
	taskID  = "3f2b8c1e-7a4d-4e9b-9c55-0d6f1a2b3c4d"
	otherID = "9d1c0b7a-2e3f-4a5b-8c6d-7e8f9a0b1c2d"
)

var (
	done    = Outcome{State: Done, TaskID: taskID}
	other   = Outcome{State: Done, TaskID: otherID}
	notDone = Outcome{State: NotDone, Reason: outcome.Rejected, Detail: "validation_error"}
	unknown = Outcome{Reason: outcome.Unknown, Detail: "empty reply"}
)

func create(title string) Write {
	return Write{Caller: "kitchen", Tool: "gtd_task_create", Arguments: fmt.Appendf(nil, `{"title":%q}`, title), CorrelationID: rand.Text()}
}

func complete(caller, id string) Write {
	return Write{Caller: caller, Tool: "gtd_task_complete", Arguments: fmt.Appendf(nil, `{"task_id":%q}`, id), Completes: id, CorrelationID: rand.Text()}
}

// byTitle completes the task that the words fit now.
func byTitle(words, fits string) Write {
	w := complete("kitchen", fits)
	w.Arguments = fmt.Appendf(nil, `{"title":%q}`, words)
	return w
}

// searcher plays Bot Army's search.
type searcher struct {
	mu     sync.Mutex
	proofs map[string]string // task ids, by correlation id or completed task
	down   bool
	looks  int
}

func (s *searcher) look(_ context.Context, correlationID, completes string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.looks++; s.down {
		return "", false
	}
	return s.proofs[cmp.Or(completes, correlationID)], true
}

// shows makes the write's task visible from now on.
func (s *searcher) shows(w Write, taskID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proofs == nil {
		s.proofs = map[string]string{}
	}
	s.proofs[cmp.Or(w.Completes, w.CorrelationID)] = taskID
}

func (s *searcher) setDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

func (s *searcher) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.looks
}

// silent is a send whose reply never comes.
func silent(ctx context.Context, _ func()) Outcome {
	<-ctx.Done()
	return Outcome{}
}

func admitted() error { return nil }

func ended(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

// rig is a ledger with its log.
type rig struct {
	*Ledger
	t *testing.T

	logMu sync.Mutex
	log   bytes.Buffer
}

func open(t *testing.T, o Options) *rig {
	t.Helper()
	r := &rig{t: t}
	o.Recorder = telemetry.New(slog.New(slog.NewTextHandler(r, nil)), telemetry.Build{}, []string{"gtd_task_create", "gtd_task_complete"})
	r.Ledger = testbed.Must(Open(o))
	t.Cleanup(func() { _ = r.Close(ended(t)) })
	return r
}

func (r *rig) Write(line []byte) (int, error) {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged(text string) bool {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return strings.Contains(r.log.String(), text)
}

// same allows an unknown complete to name its task.
func same(got, want Outcome) bool {
	if want.State == Unknown {
		want.TaskID = cmp.Or(want.TaskID, got.TaskID)
	}
	return got == want
}

// sends checks that the write is sent, and has it end in this outcome.
func (r *rig) sends(w Write, outcome Outcome) Result {
	r.t.Helper()
	result, err := r.Do(r.t.Context(), w, admitted, func(context.Context, func()) Outcome { return outcome })
	if err != nil || result.Repeat || !same(result.Outcome, outcome) {
		r.t.Fatalf("%s: got %+v, %v; want it sent", w.Arguments, result, err)
	}
	return result
}

func (r *rig) neverSend(context.Context, func()) Outcome {
	r.t.Error("the write was sent")
	return Outcome{}
}

// repeats checks that the write is neither admitted nor sent, and gets this outcome.
func (r *rig) repeats(w Write, want Outcome) Result {
	r.t.Helper()
	result, err := r.Do(r.t.Context(), w, func() error { return errors.New("counted against the limit") }, r.neverSend)
	if err != nil || !result.Repeat || !same(result.Outcome, want) {
		r.t.Fatalf("%s: got %+v, %v; want a repeat of %+v", w.Arguments, result, err, want)
	}
	return result
}

func (r *rig) refuses(w Write, want error) {
	r.t.Helper()
	if result, err := r.Do(r.t.Context(), w, admitted, r.neverSend); !errors.Is(err, want) {
		r.t.Fatalf("%s: got %+v, %v; want %v", w.Arguments, result, err, want)
	}
}

// abandons sends the write and gives up on it. Its late reply goes into the channel.
func (r *rig) abandons(w Write) chan<- Outcome {
	r.t.Helper()
	reply := make(chan Outcome, 1)
	ctx, giveUp := context.WithCancel(r.t.Context())
	defer giveUp()
	result, err := r.Do(ctx, w, admitted, func(ctx context.Context, _ func()) Outcome {
		giveUp()
		select {
		case outcome := <-reply:
			return outcome
		case <-ctx.Done():
			return Outcome{}
		}
	})
	if err != nil || result.State != Unknown || result.Repeat || result.HeldUntil.IsZero() {
		r.t.Fatalf("got %+v, %v; want an unknown outcome", result, err)
	}
	return reply
}

func bucketOn(t *testing.T, conn *nats.Conn, window time.Duration, capacity int) Store {
	t.Helper()
	return testbed.Must(openBucket(t.Context(), func() *nats.Conn { return conn }, secret, horizon(window), int64(capacity)))
}

// eachStore runs a test on two views of one ledger: the same one twice in
// memory, and two replicas on a bucket. Unless the options say how to look, none does.
func eachStore(t *testing.T, o Options, test func(t *testing.T, a, b *rig)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		only := open(t, o)
		test(t, only, only)
	})
	t.Run("bucket", func(t *testing.T) {
		t.Parallel()
		broker := testbed.StartBroker(t, testbed.JetStream(t))
		replica := func() *rig {
			o := o
			o.Store = bucketOn(t, broker.Connect(), o.Window, capacity)
			return open(t, o)
		}
		test(t, replica(), replica())
	})
}
