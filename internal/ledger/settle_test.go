package ledger

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"aipibridge/internal/outcome"
)

func TestALookupTurnsALostReplyIntoASuccessWithinTheCall(t *testing.T) {
	afterStandby := func(ctx context.Context, onStandby func()) (string, *outcome.Failure) {
		onStandby()
		return silent(ctx, nil)
	}
	for name, c := range map[string]struct {
		send   sender
		within time.Duration
	}{
		"unusable": {garbled.send, 300 * time.Millisecond},
		"interim":  {afterStandby, 300 * time.Millisecond},
		"none":     {silent, callTimeout / 2},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(t *testing.T, l *rig) {
				w, began := create("milk"), time.Now()
				time.AfterFunc(60*time.Millisecond, func() { l.army.shows(w, taskID) })
				if result := l.call(w, c.send); !done.is(result) || result.Repeat || time.Since(began) > c.within {
					t.Errorf("%+v after %v", result, time.Since(began))
				}
				lookups := l.army.count()
				time.Sleep(window)
				l.sends(create("milk"), other)
				if l.logged("settled late") || l.army.count() != lookups {
					t.Errorf("%d more lookups, and the log:\n%s", l.army.count()-lookups, &l.log)
				}
			})
		})
	}
}

func TestLookupsOutlastAnOutage(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig) {
		w := create("in the call")
		l.army.shows(w, taskID)
		l.army.setDown(true)
		time.AfterFunc(callTimeout*3/4, func() { l.army.setDown(false) })
		if result := l.call(w, silent); !done.is(result) {
			t.Errorf("%+v", result)
		}

		w = create("in the background")
		l.army.shows(w, otherID)
		l.army.setDown(true)
		l.sends(w, garbled)
		time.Sleep(30 * time.Minute)
		l.army.setDown(false)
		time.Sleep(time.Minute + time.Second)
		if !l.logged("settled late") {
			t.Error("the write is still unknown")
		}
	})
}

func TestFindingNothingProvesNothing(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig) {
		l.sends(create("milk"), garbled)
		time.Sleep(window - 10*time.Second)
		l.repeats(create("milk"), garbled)
		time.Sleep(time.Hour)
		if l.army.count() > 16 || l.logged("settled late") || !l.logged("write stays unknown") {
			t.Errorf("%d lookups, and the log:\n%s", l.army.count(), &l.log)
		}
	})
}

func TestAWriteIsRememberedUntilACallerHasHeardOfIt(t *testing.T) {
	for name, lose := range map[string]func(*rig, Write){
		"settled in the background": func(l *rig, w Write) {
			l.sends(w, garbled)
			l.army.shows(w, taskID)
			time.Sleep(time.Minute)
			l.army.setDown(true)
		},
		"settled by the repeat": func(l *rig, w Write) {
			l.sends(w, garbled)
			time.AfterFunc(55*time.Minute, func() { l.army.shows(w, taskID) })
			time.Sleep(time.Minute)
		},
		"a late reply": func(l *rig, w Write) { l.abandons(w) <- done },
		"never delivered": func(l *rig, w Write) {
			ctx, cancel := context.WithTimeout(l.t.Context(), callTimeout)
			defer cancel()
			w.Send = done.send
			l.Do(ctx, w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(_ *testing.T, l *rig) {
				lose(l, create("milk"))
				time.Sleep(55 * time.Minute)
				l.repeats(create("milk"), done)
				time.Sleep(window - time.Second)
				l.repeats(create("milk"), done)
				time.Sleep(time.Second)
				l.sends(create("milk"), other)
			})
		})
	}
}

func TestAfterAnHourAWriteIsForgotten(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, l *rig) {
		l.abandons(create("milk")) <- done
		time.Sleep(time.Hour)
		l.sends(create("milk"), other)
	})
}

func TestAfterItsWindowAnUnknownWriteIsSentAnewOnlyIfBotArmyHasSearched(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, l *rig) {
		l.sends(complete("milk", taskID), garbled)
		time.Sleep(window)
		l.repeats(complete("milk", otherID), garbled)
		l.repeats(complete("milk", ""), garbled)
		l.army.setDown(true)
		l.repeats(complete("milk", taskID), garbled)
		l.army.setDown(false)
		l.sends(complete("milk", taskID), done)
	})
}

func TestAResendThatFailsLeavesTheFirstWriteUnknown(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig) {
		first := create("milk")
		l.sends(first, garbled)
		time.Sleep(window)
		if result := l.call(create("milk"), refused.send); result.State != Unknown || result.Failure != refused.failed || result.CorrelationID != first.CorrelationID {
			t.Errorf("%+v", result)
		}
		l.army.shows(first, taskID)
		l.repeats(create("milk"), done)
	})
}

// Sleep stops the monotonic clock, and setting the time moves only the wall clock.
func TestTheWindowEndsByEitherClock(t *testing.T) {
	for name, c := range map[string]struct {
		running, wall time.Duration // until the window ends
		open          bool
	}{
		"a minute later":            {time.Minute, time.Minute, true},
		"after a night asleep":      {time.Minute, -8 * time.Hour, false},
		"just after a step back":    {time.Minute, time.Hour, true},
		"long after that step back": {-time.Second, time.Hour, false},
	} {
		if ahead(withClocks(time.Now(), c.running, c.wall)) != c.open {
			t.Errorf("%s: want the window open: %v", name, c.open)
		}
	}
}

// withClocks moves a reading's two clocks apart, for which package time has no call.
func withClocks(t time.Time, running, wall time.Duration) time.Time {
	type reading struct {
		wall      uint64
		monotonic time.Duration
	}
	t = t.Add(wall)
	(*reading)(unsafe.Pointer(&t)).monotonic += running - wall
	return t
}

func TestAWindowOfMoreThanAnHourAddsNoLookups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, Options{Window: 24 * time.Hour})

		l.sends(create("Buy milk"), garbled)
		time.Sleep(2 * time.Hour)
		if l.army.count() > 20 || !l.logged("write stays unknown") {
			t.Errorf("the write was not given up after %d lookups", l.army.count())
		}
		l.repeats(create("Buy milk"), garbled)
	})
}
