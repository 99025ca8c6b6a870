package ledger

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/outcome"
)

const (
	window      = 2 * time.Minute
	callTimeout = 8 * time.Second
)

// onFakeTime runs a test on a ledger in memory that looks through army.
func onFakeTime(t *testing.T, test func(t *testing.T, l *rig, army *searcher)) {
	synctest.Test(t, func(t *testing.T) {
		army := &searcher{}
		test(t, open(t, Options{Window: window, Look: army.look}), army)
	})
}

// call makes a call with the usual timeout, and returns how long it took.
func (r *rig) call(w Write, send Send) (Result, time.Duration) {
	ctx, cancel := context.WithTimeout(r.t.Context(), callTimeout)
	defer cancel()
	began := time.Now()
	return testbed.Must(r.Do(ctx, w, admitted, send)), time.Since(began)
}

func TestALookTurnsALostReplyIntoASuccessWithinTheCall(t *testing.T) {
	for name, c := range map[string]struct {
		send   Send
		within time.Duration
	}{
		"unusable": {func(context.Context, func()) Outcome { return unknown }, 300 * time.Millisecond},
		"interim":  {func(ctx context.Context, doubt func()) Outcome { doubt(); return silent(ctx, nil) }, 300 * time.Millisecond},
		"none":     {silent, callTimeout / 2},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
				for _, w := range []Write{create("milk"), complete("kitchen", taskID)} {
					time.AfterFunc(60*time.Millisecond, func() { army.shows(w, taskID) })
					if result, took := l.call(w, c.send); result.Outcome != done || result.Repeat || took > c.within {
						t.Errorf("%s: %+v after %v", w.Tool, result, took)
					}
				}
				looks := army.count()
				time.Sleep(window)
				l.sends(create("milk"), other)
				if l.logged("settled late") || army.count() != looks {
					t.Errorf("%d more looks, and the log:\n%s", army.count()-looks, &l.log)
				}
			})
		})
	}
}

func TestACallOutlastsAnOutageThatEndsInItsTime(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
		w := create("milk")
		army.shows(w, taskID)
		army.setDown(true)
		time.AfterFunc(callTimeout*3/4, func() { army.setDown(false) })
		if result, _ := l.call(w, silent); result.Outcome != done {
			t.Errorf("%+v", result)
		}
	})
}

func TestAReplyThatArrivesCostsNoLook(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
		slow := func(context.Context, func()) Outcome { time.Sleep(100 * time.Millisecond); return done }
		for _, w := range []Write{create("milk"), complete("kitchen", taskID)} {
			go l.call(w, slow)
			l.call(w, slow)
			l.repeats(w, done)
		}
		l.sends(create("eggs"), notDone)
		if time.Sleep(2 * time.Hour); army.count() != 0 {
			t.Errorf("%d looks", army.count())
		}
	})
}

func TestFindingNothingProvesNothing(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
		l.sends(create("milk"), unknown)
		time.Sleep(window - 10*time.Second)
		l.repeats(create("milk"), unknown)
		time.Sleep(2 * time.Hour)
		if army.count() > 12 || l.logged("settled late") || !l.logged("write stays unknown") {
			t.Errorf("%d looks, and the log:\n%s", army.count(), &l.log)
		}
	})
}

func TestARepeatLooksWhileTheReplyIsStillAwaited(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
		w := create("milk")
		l.call(w, silent)
		time.Sleep(30 * time.Second)
		army.shows(w, taskID)
		if result, took := l.call(create("milk"), l.neverSend); result.Outcome != done || !result.Repeat || took > 0 {
			t.Errorf("%+v after %v", result, took)
		}
	})
}

func TestAWriteIsRememberedUntilACallerHasHeardOfIt(t *testing.T) {
	for name, lose := range map[string]func(*rig, *searcher, Write){
		"settled in the background": func(l *rig, army *searcher, w Write) {
			l.sends(w, unknown)
			army.shows(w, taskID)
			time.Sleep(time.Minute)
			army.setDown(true)
		},
		"settled by the repeat": func(l *rig, army *searcher, w Write) {
			l.sends(w, unknown)
			time.AfterFunc(55*time.Minute, func() { army.shows(w, taskID) })
			time.Sleep(time.Minute)
		},
		"a late reply": func(l *rig, _ *searcher, w Write) { l.abandons(w) <- done },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
				lose(l, army, create("milk"))
				time.Sleep(55 * time.Minute)
				l.repeats(create("milk"), done)
				time.Sleep(window - time.Second)
				l.repeats(create("milk"), done)
				time.Sleep(time.Second)
				l.sends(create("milk"), other)
				if time.Sleep(time.Hour); !l.logged("settled late") || l.logged("stays unknown") {
					t.Error(&l.log)
				}
			})
		})
	}
}

func TestASuccessCountsAsHeardOnlyOnceItIsDelivered(t *testing.T) {
	// tracked returns the function that delivers the call's result.
	tracked := func(l *rig, call func(*rig, Write, Outcome) Result) (deliver func()) {
		w := create("milk")
		w.OnDelivery = func(fn func()) { deliver = fn }
		call(l, w, done)
		return deliver
	}
	for name, c := range map[string]struct {
		then  func(l *rig, deliver func())
		heard bool
	}{
		"at once":              {func(_ *rig, deliver func()) { deliver() }, true},
		"on a resumed stream":  {func(_ *rig, deliver func()) { time.Sleep(10 * time.Second); deliver() }, true},
		"to a quick retry":     {func(l *rig, _ func()) { tracked(l, (*rig).repeats)() }, true},
		"never":                {func(*rig, func()) {}, false},
		"nor to a later retry": {func(l *rig, _ func()) { time.Sleep(time.Minute); tracked(l, (*rig).repeats) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				l := openOn(t, dir)
				c.then(l, tracked(l, (*rig).sends))
				time.Sleep(window + time.Minute)
				for _, l := range []*rig{openOn(t, copyOf(t, dir)), l} {
					if c.heard {
						l.sends(create("milk"), other)
					} else {
						l.repeats(create("milk"), done)
					}
				}
			})
		})
	}
}

func TestAfterAnHourAWriteIsForgotten(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, l *rig, _ *searcher) {
		l.abandons(create("milk")) <- done
		time.Sleep(time.Hour)
		l.sends(create("milk"), other)
	})
}

func TestAfterItsWindowAnUnknownWriteIsSentAnewOnlyIfBotArmyHasSearched(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, l *rig, army *searcher) {
		l.sends(create("milk"), unknown)
		time.Sleep(window)
		army.setDown(true)
		l.repeats(create("milk"), unknown)
		army.setDown(false)
		l.sends(create("milk"), done)
	})
}

func TestAResendThatFailsLeavesTheFirstWriteUnknown(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
		first := create("milk")
		l.sends(first, unknown)
		time.Sleep(window)
		result, _ := l.call(create("milk"), func(context.Context, func()) Outcome {
			return Outcome{State: NotDone, Reason: outcome.Unavailable, Detail: "down"}
		})
		if result.State != Unknown || result.Detail != "down" || result.CorrelationID != first.CorrelationID {
			t.Errorf("%+v", result)
		}
		army.shows(first, taskID)
		l.repeats(create("milk"), done)
	})
}

func TestTheBackgroundOutlastsAnOutage(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
		w := create("milk")
		army.setDown(true)
		army.shows(w, taskID)
		l.sends(w, unknown)
		time.Sleep(30 * time.Minute)
		army.setDown(false)
		if time.Sleep(time.Minute); !l.logged("settled late") {
			t.Error(&l.log)
		}
	})
}

// Sleep stops the monotonic clock, and setting the time moves only the wall clock.
func TestTheWindowEndsByEitherClock(t *testing.T) {
	now := time.Now()
	until := now.Add(window)
	for name, c := range map[string]struct {
		running, wall time.Duration
		open          bool
	}{
		"a minute later":            {time.Minute, time.Minute, true},
		"after a night asleep":      {time.Second, 8 * time.Hour, false},
		"just after a step back":    {time.Second, -time.Hour, true},
		"long after that step back": {window, window - time.Hour, false},
	} {
		if before(withClocks(now, c.running, c.wall), until) != c.open {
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
