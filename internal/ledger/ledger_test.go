package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
)

func TestARepeatGetsTheFirstOutcome(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, b *rig) {
		for title, outcome := range map[string]Outcome{"milk": done, "eggs": unknown} {
			first := a.sends(create(title), outcome)
			repeat := b.repeats(create(title), outcome)
			if !repeat.HeldUntil.Equal(first.HeldUntil) || time.Until(first.HeldUntil) < 59*time.Minute || repeat.CorrelationID != first.CorrelationID {
				t.Errorf("first %+v, then %+v", first, repeat)
			}
		}
	})
}

func TestOnlyTheSameCallerToolAndArgumentsAreARepeat(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(_ *testing.T, a, _ *rig) {
		for _, w := range [][3]string{{"a", "b", "c"}, {"x", "b", "c"}, {"a", "x", "c"}, {"a", "b", "x"}, {"ab", "", "c"}, {"a", "bc", ""}, {`a" "b`, "", "c"}} {
			a.sends(Write{Caller: w[0], Tool: w[1], Arguments: []byte(w[2])}, done)
		}
	})
}

func TestConcurrentRepeatsAreSentOnce(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, b *rig) {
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
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, b *rig) {
		reply := a.abandons(create("milk"))

		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if result, err := b.Do(ctx, create("milk"), admitted, b.neverSend); err != nil || result.State != Unknown || !result.Repeat || result.HeldUntil.IsZero() {
			t.Fatalf("before the reply: %+v, %v", result, err)
		}
		time.AfterFunc(20*time.Millisecond, func() { reply <- done })
		b.repeats(create("milk"), done)
		if !a.logged(`"write settled late" tool=gtd_task_create outcome=ok caller=kitchen`) {
			t.Error("the log does not tell of the late reply")
		}
	})
}

func TestAWriteThatDidNotHappenIsForgottenAtOnce(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, b *rig) {
		if result := a.sends(create("milk"), notDone); !result.HeldUntil.IsZero() {
			t.Errorf("held until %v", result.HeldUntil)
		}
		b.sends(create("milk"), notDone)
		a.sends(create("milk"), done)
		b.repeats(create("milk"), done)
	})
}

func TestAWriteThatIsNotAdmittedLeavesNoTrace(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, b *rig) {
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
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, _ *rig) {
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

func TestAnUnknownWriteIsHeldUntilItsWindowEnds(t *testing.T) {
	eachStore(t, Options{Window: 2 * time.Second}, func(t *testing.T, a, b *rig) {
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

func TestASendThatPanicsIsUnknown(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, b *rig) {
		result, err := a.Do(t.Context(), create("milk"), admitted, func(context.Context, func()) Outcome { panic("a bug") })
		if err != nil || result.State != Unknown || !a.logged("a bug") {
			t.Fatalf("got %+v, %v", result, err)
		}
		b.repeats(create("milk"), Outcome{})
	})
}

func TestCloseWaitsOnlyForRepliesThatACallWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, Options{Window: time.Hour})
		l.abandons(create("eggs"))
		go l.Do(t.Context(), create("milk"), admitted, func(ctx context.Context, _ func()) Outcome { //nolint:errcheck // the store is checked
			if pause(ctx, 5*time.Second) {
				return done
			}
			return Outcome{}
		})
		synctest.Wait()
		began := time.Now()
		testbed.Check(t, l.Close(t.Context()))
		if held, _, _ := l.store.load(t.Context(), l.refOf(create("milk")).key); held.State != Done || time.Since(began) > 6*time.Second {
			t.Errorf("after %v: %+v", time.Since(began), held)
		}
		if l.logged("settled late") {
			t.Error("the write that nothing answered is logged as settled")
		}
		l.refuses(create("bread"), ErrClosed)
	})
}
