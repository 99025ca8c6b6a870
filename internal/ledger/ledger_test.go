package ledger

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/outcome"
)

func TestOnlyTheSameCallerToolAndArgumentsAreARepeat(t *testing.T) {
	aloneAndOnReplicas(t, func(_ *testing.T, a, _ *rig) {
		for _, row := range [][3]string{{"a", "b", "c"}, {"x", "b", "c"}, {"a", "x", "c"}, {"a", "b", "x"}, {"ab", "", "c"}, {"a", "bc", ""}, {`a" "b`, "", "c"}} {
			w := create("")
			w.Caller, w.Tool, w.Arguments = row[0], row[1], []byte(row[2])
			a.sends(w, done)
		}
	})
}

func TestOfConcurrentCallsOneSends(t *testing.T) {
	aloneAndOnReplicas(t, func(t *testing.T, a, b *rig) {
		for round := range 20 {
			id, seen := fmt.Sprint(round), time.Now()
			var sent, firsts atomic.Int32
			var calls sync.WaitGroup
			for i := range 16 {
				w := create(id)
				if round%2 == 0 { // in four wordings
					w = complete(fmt.Sprint(id, " ", i/4), id)
					w.Target.SeenOpen = seen
				}
				calls.Go(func() {
					result := []*rig{a, b}[i%2].call(w, func(context.Context, func()) (string, *outcome.Failure) {
						sent.Add(1)
						time.Sleep(time.Duration(round%3) * time.Millisecond)
						return id, nil
					})
					if result.State != Done || result.TaskID != id {
						t.Errorf("got %+v", result)
					}
					if !result.Repeat {
						firsts.Add(1)
					}
				})
			}
			calls.Wait()
			if sent.Load() != 1 || firsts.Load() != 1 {
				t.Fatalf("round %d: sent %d times, and %d calls were told that they came first", round, sent.Load(), firsts.Load())
			}
		}
	})
}

func TestARepeatWaitsForALateReply(t *testing.T) {
	aloneAndOnReplicas(t, func(t *testing.T, a, b *rig) {
		milk, eggs := a.abandons(create("milk")), a.abandons(create("eggs"))
		time.AfterFunc(20*time.Millisecond, func() { milk <- done })
		b.repeats(create("milk"), done)
		time.AfterFunc(20*time.Millisecond, func() { eggs <- refused })
		b.sends(create("eggs"), other)
		testbed.Eventually(t, "the log tells of both", func() bool { return a.logged(`"outcome":"ok"`) && a.logged(`"outcome":"rejected"`) })
	})
}

func TestAWriteThatDidNotHappenIsForgottenAtOnce(t *testing.T) {
	aloneAndOnReplicas(t, func(_ *testing.T, a, b *rig) {
		w := create("milk")
		w.Admit = func() *outcome.Failure { return refused.failed }
		a.refuses(w, refused.failed)
		a.sends(create("milk"), refused)
		b.sends(create("milk"), refused)
		a.sends(create("milk"), done)
		b.repeats(create("milk"), done)
	})
}

func TestACallerToldNotSentIsNeverProvedWrong(t *testing.T) {
	aloneAndOnReplicas(t, func(t *testing.T, a, _ *rig) {
		var notSent, sent [200]bool
		for i := range sent {
			result := a.callWithin(time.Duration(i)*10*time.Microsecond, create(fmt.Sprint(i)), func(context.Context, func()) (string, *outcome.Failure) {
				sent[i] = true
				return taskID, nil
			})
			notSent[i] = result.CorrelationID == ""
		}
		testbed.Check(t, a.Close(callTimeout))
		for i := range sent {
			if notSent[i] == sent[i] {
				t.Errorf("write %d: refused %v, sent %v", i, notSent[i], sent[i])
			}
		}
	})
}

func TestACreateIsNewOnceItsTaskMayHaveBeenCompleted(t *testing.T) {
	aloneAndOnReplicas(t, func(_ *testing.T, a, b *rig) {
		for id, finish := range map[string]func(Write){
			"done":      func(w Write) { b.sends(w, reply{taskID: w.Target.ID}) },
			"garbled":   func(w Write) { b.sends(w, garbled) },
			"in flight": func(w Write) { b.abandons(w) },
		} {
			a.sends(create(id), reply{taskID: id})
			finish(complete(id, id))
			a.sends(create(id), other)
			b.repeats(create(id), other)
		}
		a.sends(create("milk"), done)
		b.sends(complete("milk", taskID), refused)
		a.repeats(create("milk"), done)
	})
}

func TestTheSameWordsGoOnOnlyToATaskThatWasMadeSince(t *testing.T) {
	aloneAndOnReplicas(t, func(_ *testing.T, a, b *rig) {
		a.sends(create("twin"), other)
		time.Sleep(time.Millisecond)
		a.sends(complete("milk", taskID), done)
		b.repeats(complete("milk", otherID), done)
		b.repeats(complete("milk", ""), done)

		time.Sleep(time.Millisecond)
		a.sends(create("milk"), reply{taskID: "second"})
		b.abandons(complete("milk", "second"))
		third := complete("milk", "third")
		third.Target.Created = time.Now().Add(time.Second)
		a.sends(third, reply{taskID: "third"})
	})
}

func TestCompletesOfOneTaskShareAnOutcome(t *testing.T) {
	aloneAndOnReplicas(t, func(t *testing.T, a, b *rig) {
		late := a.abandons(complete("milk", taskID))
		if result := b.callWithin(time.Second, complete("buy milk", taskID), b.neverSend); result.State != Unknown || !result.Repeat {
			t.Fatalf("%+v", result)
		}
		late <- done
		a.repeats(complete("milk", taskID), done)
		b.army.shows(complete("", taskID), taskID)
		if result := b.callWithin(3*time.Second, complete("buy milk", otherID), b.neverSend); !done.is(result) {
			t.Fatalf("%+v", result)
		}

		late = a.abandons(complete("eggs", otherID))
		time.AfterFunc(20*time.Millisecond, func() { late <- refused })
		b.sends(complete("buy eggs", otherID), other)
	})
}

func TestOnlyAReadingAfterACompleteShowsThatItWasUndone(t *testing.T) {
	aloneAndOnReplicas(t, func(_ *testing.T, a, b *rig) {
		for _, title := range []string{"milk", "buy milk"} {
			before := complete(title, taskID)
			before.Target.SeenOpen = time.Now()
			time.Sleep(time.Millisecond)
			after := complete(title, taskID)
			after.Target.SeenOpen = time.Now()
			a.sends(after, done)
			b.repeats(before, done)
			time.Sleep(time.Millisecond)
		}
	})
}

func TestASendThatPanicsIsUnknown(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig) {
		result := l.call(create("milk"), func(context.Context, func()) (string, *outcome.Failure) { panic("a bug") })
		if result.State != Unknown || !l.logged("a bug") {
			t.Fatalf("got %+v", result)
		}
		l.repeats(create("milk"), garbled)
	})
}

func TestAFullLedgerRefusesAndForgetsNothing(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, l *rig) {
		wide := create("0")
		for i := range capacity - 2 {
			wide.Aliases = append(wide.Aliases, fmt.Append(nil, i))
		}
		l.sends(wide, reply{taskID: "0"})
		l.refuses(create("milk"), errFull)
		l.repeats(create("0"), reply{taskID: "0"})
		time.Sleep(window)
		l.sends(create("milk"), done)
	})
}

func TestCloseListensForAWhileAndRefusesNewWrites(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig) {
		milk := l.abandons(create("milk"))
		l.abandons(create("eggs"))
		time.AfterFunc(time.Second, func() { milk <- done })
		testbed.Check(t, l.Close(2*time.Second))
		l.repeats(create("milk"), done)
		l.repeats(create("eggs"), garbled)
		l.refuses(create("bread"), errClosed)
	})
}
