package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/telemetry"
	"aipibridge/internal/testbed"
)

const (
	secret = "a secret for the tests, and no more"
	taskID = "3f2b8c1e-7a4d-4e9b-9c55-0d6f1a2b3c4d"
)

var (
	done    = Outcome{State: Done, TaskID: taskID}
	notDone = Outcome{State: NotDone, Reason: "rejected", Detail: "validation_error"}
	unknown = Outcome{Reason: "outcome_unknown", Detail: "empty reply"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func create(title string) Write {
	return Write{Caller: "kitchen", Tool: "gtd_task_create", Arguments: fmt.Appendf(nil, `{"title":%q}`, title), CorrelationID: title}
}

func complete(caller, id string) Write {
	return Write{Caller: caller, Tool: "gtd_task_complete", Arguments: fmt.Appendf(nil, `{"task_id":%q}`, id), Completes: id}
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
	o.Recorder = telemetry.New(slog.New(slog.NewTextHandler(r, nil)), telemetry.Build{}, []string{"gtd_task_create"})
	r.Ledger = must(Open(o))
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

// sends checks that the write is sent, and has it end in this outcome.
func (r *rig) sends(w Write, outcome Outcome) Result {
	r.t.Helper()
	result, err := r.Do(r.t.Context(), w, admitted, func(context.Context) Outcome { return outcome })
	if err != nil || result.Repeat || result.Outcome != outcome {
		r.t.Fatalf("%s: got %+v, %v; want it sent", w.Arguments, result, err)
	}
	return result
}

func (r *rig) neverSend(context.Context) Outcome {
	r.t.Error("the write was sent")
	return Outcome{}
}

// repeats checks that the write is neither admitted nor sent, and gets this outcome.
func (r *rig) repeats(w Write, want Outcome) Result {
	r.t.Helper()
	result, err := r.Do(r.t.Context(), w, func() error { return errors.New("counted against the limit") }, r.neverSend)
	if err != nil || !result.Repeat || result.Outcome != want {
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
	result, err := r.Do(ctx, w, admitted, func(ctx context.Context) Outcome {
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
	return must(openBucket(t.Context(), func() *nats.Conn { return conn }, secret, window, int64(capacity)))
}

// eachStore runs a test on two views of one ledger: the same one twice in
// memory, and two replicas on a bucket.
func eachStore(t *testing.T, window time.Duration, capacity int, test func(t *testing.T, a, b *rig)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		only := open(t, Options{Window: window, Store: must(openMemory(nil, window, capacity))})
		test(t, only, only)
	})
	t.Run("bucket", func(t *testing.T) {
		t.Parallel()
		broker := testbed.StartBroker(t, testbed.JetStream(t))
		replica := func() *rig {
			return open(t, Options{Window: window, Store: bucketOn(t, broker.Connect(), window, capacity)})
		}
		test(t, replica(), replica())
	})
}

func TestARepeatGetsTheFirstOutcome(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, b *rig) {
		for title, outcome := range map[string]Outcome{"milk": done, "eggs": unknown} {
			first := a.sends(create(title), outcome)
			again := create(title)
			again.CorrelationID = "another"
			if repeat := b.repeats(again, outcome); !repeat.HeldUntil.Equal(first.HeldUntil) || time.Until(first.HeldUntil) < 59*time.Minute {
				t.Errorf("held until %v, then %v", first.HeldUntil, repeat.HeldUntil)
			}
		}
	})
}

func TestOnlyTheSameCallerToolAndArgumentsAreARepeat(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(_ *testing.T, a, _ *rig) {
		for _, w := range [][3]string{{"a", "b", "c"}, {"x", "b", "c"}, {"a", "x", "c"}, {"a", "b", "x"}, {"ab", "", "c"}, {"a", "bc", ""}, {`a" "b`, "", "c"}} {
			a.sends(Write{Caller: w[0], Tool: w[1], Arguments: []byte(w[2])}, done)
		}
	})
}

func TestConcurrentRepeatsAreSentOnce(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, b *rig) {
		for round := range 20 {
			var sent, firsts atomic.Int32
			var calls sync.WaitGroup
			for i := range 16 {
				calls.Go(func() {
					result, err := []*rig{a, b}[i%2].Do(t.Context(), create(fmt.Sprint(round)), admitted, func(context.Context) Outcome {
						sent.Add(1)
						time.Sleep(time.Duration(round%3) * time.Millisecond)
						return done
					})
					if err != nil || result.Outcome != done {
						t.Errorf("got %+v, %v", result, err)
					}
					if !result.Repeat {
						firsts.Add(1)
					}
				})
			}
			calls.Wait()
			if sent.Load() != 1 || firsts.Load() != 1 {
				t.Fatalf("sent %d times, and %d calls were told that they came first", sent.Load(), firsts.Load())
			}
		}
	})
}

func TestALateReplySettlesTheRepeatAndTheLog(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, b *rig) {
		reply := a.abandons(create("milk"))

		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if result, err := b.Do(ctx, create("milk"), admitted, b.neverSend); err != nil || result.State != Unknown || !result.Repeat || result.HeldUntil.IsZero() {
			t.Fatalf("before the reply: %+v, %v", result, err)
		}
		time.AfterFunc(20*time.Millisecond, func() { reply <- done })
		b.repeats(create("milk"), done)
		if !a.logged(`"write settled late" tool=gtd_task_create outcome=ok caller=kitchen correlation_id=milk`) {
			t.Error("the log does not tell of the late reply")
		}
	})
}

func TestAWriteThatDidNotHappenIsForgottenAtOnce(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, b *rig) {
		if result := a.sends(create("milk"), notDone); !result.HeldUntil.IsZero() {
			t.Errorf("held until %v", result.HeldUntil)
		}
		b.sends(create("milk"), notDone)
		a.sends(create("milk"), done)
		b.repeats(create("milk"), done)
	})
}

func TestAWriteThatIsNotAdmittedLeavesNoTrace(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, b *rig) {
		limit := errors.New("over the limit")
		if _, err := a.Do(t.Context(), create("milk"), func() error { return limit }, a.neverSend); !errors.Is(err, limit) {
			t.Fatal(err)
		}
		if _, err := a.Do(ended(t), create("milk"), admitted, a.neverSend); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		b.sends(create("milk"), done)
	})
}

func TestACallerToldNotSentIsNeverProvedWrong(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, _ *rig) {
		var refused, sent [300]bool
		for i := range refused {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := a.Do(ctx, create(fmt.Sprint(i)), func() error {
				if i%2 == 0 {
					cancel()
				} else {
					time.AfterFunc(time.Duration(i)*time.Microsecond, cancel)
				}
				return nil
			}, func(context.Context) Outcome { sent[i] = true; return done })
			refused[i] = err != nil
		}
		if err := a.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		for i := range refused {
			if refused[i] == sent[i] {
				t.Errorf("write %d: refused %v, sent %v", i, refused[i], sent[i])
			}
		}
	})
}

func TestCompletingATaskForgetsItsCreate(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(_ *testing.T, a, b *rig) {
		other := Outcome{State: Done, TaskID: "another task"}
		a.sends(create("milk"), done)
		a.sends(create("eggs"), other)

		b.sends(complete("hall", taskID), notDone)
		b.sends(complete("hall", taskID), unknown)
		a.repeats(create("milk"), done)

		b.sends(complete("porch", strings.ToUpper(taskID)), done)
		b.sends(complete("attic", taskID), done)
		a.repeats(complete("attic", taskID), done)
		a.repeats(create("eggs"), other)
		a.sends(create("milk"), other)
		b.repeats(create("milk"), other)
	})
}

func TestAnUnknownWriteIsHeldUntilItsWindowEnds(t *testing.T) {
	eachStore(t, 2*time.Second, capacity, func(t *testing.T, a, b *rig) {
		a.abandons(create("milk"))
		result, err := b.Do(t.Context(), create("milk"), admitted, b.neverSend)
		if err != nil || result.State != Unknown || !result.Repeat {
			t.Fatalf("got %+v, %v", result, err)
		}
		time.Sleep(time.Until(result.HeldUntil))
		b.sends(create("milk"), done)
		a.repeats(create("milk"), done)
	})
}

func TestAFullLedgerRefusesAndForgetsNothing(t *testing.T) {
	eachStore(t, 2*time.Second, 3, func(t *testing.T, a, b *rig) {
		for _, title := range []string{"one", "two", "three"} {
			a.sends(create(title), done)
		}
		b.refuses(create("four"), ErrFull)
		b.repeats(create("one"), done)
		testbed.Eventually(t, "there is room again", func() bool {
			_, err := b.Do(t.Context(), create("four"), admitted, func(context.Context) Outcome { return done })
			return err == nil
		})
	})
}

func TestASendThatPanicsIsUnknown(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, b *rig) {
		result, err := a.Do(t.Context(), create("milk"), admitted, func(context.Context) Outcome { panic("a bug") })
		if err != nil || result.State != Unknown || !a.logged("a bug") {
			t.Fatalf("got %+v, %v", result, err)
		}
		b.repeats(create("milk"), Outcome{})
	})
}

func TestCloseWaitsForRepliesUntilItsContextEnds(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, b *rig) {
		reply := a.abandons(create("milk"))
		a.abandons(create("eggs"))
		ctx, cancel := context.WithCancel(t.Context())
		closed := make(chan error)
		go func() { closed <- a.Close(ctx) }()
		reply <- done
		b.repeats(create("milk"), done)
		cancel()
		if err := <-closed; err != nil {
			t.Fatal(err)
		}
		a.refuses(create("bread"), ErrClosed)
		if a != b {
			b.repeats(create("eggs"), Outcome{})
		}
	})
}
