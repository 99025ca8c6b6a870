package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
)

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
					result, err := []*rig{a, b}[i%2].Do(t.Context(), create(fmt.Sprint(round)), admitted, func(context.Context, func()) Outcome {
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
			}, func(context.Context, func()) Outcome { sent[i] = true; return done })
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
			_, err := b.Do(t.Context(), create("four"), admitted, func(context.Context, func()) Outcome { return done })
			return err == nil
		})
	})
}

func TestASendThatPanicsIsUnknown(t *testing.T) {
	eachStore(t, time.Hour, capacity, func(t *testing.T, a, b *rig) {
		result, err := a.Do(t.Context(), create("milk"), admitted, func(context.Context, func()) Outcome { panic("a bug") })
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
