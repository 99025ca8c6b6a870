package ledger

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
)

func TestACreateIsNewOnceItsTaskMayHaveBeenCompleted(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(_ *testing.T, a, b *rig) {
		for title, complete := range map[string]func(id string){
			"done":      func(id string) { b.sends(complete("hall", strings.ToUpper(id)), Outcome{State: Done, TaskID: id}) },
			"garbled":   func(id string) { b.sends(complete("hall", id), unknown) },
			"in flight": func(id string) { b.abandons(complete("hall", id)) },
		} {
			first := Outcome{State: Done, TaskID: title}
			a.sends(create(title), first)
			complete(title)
			a.sends(create(title), other)
			b.repeats(create(title), other)
		}
		a.sends(create("milk"), done)
		b.sends(complete("hall", taskID), notDone)
		a.repeats(create("milk"), done)
	})
}

func TestACreateThatALookFindsCompletedIsNew(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, l *rig, army *searcher) {
		w := create("milk")
		l.abandons(w)
		l.sends(complete("kitchen", taskID), done)
		army.shows(w, taskID)
		l.sends(create("milk"), other)
	})
}

func TestTheSameWordsNeverCompleteASecondTask(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, b *rig) {
		a.sends(create("oat milk"), other)
		a.sends(byTitle("milk", taskID), done)
		b.repeats(byTitle("milk", otherID), done)
		b.repeats(byTitle("milk", ""), done)

		hall := create("milk")
		hall.Caller = "hall"
		a.sends(hall, Outcome{State: Done, TaskID: "the hall's"})
		b.repeats(byTitle("milk", "the hall's"), done)

		a.sends(byTitle("eggs", "brown"), unknown)
		if result := b.repeats(byTitle("eggs", "white"), unknown); result.TaskID != "brown" {
			t.Errorf("%+v", result)
		}
	})
}

func TestNotEvenAfterTheWindowOfAnUnknownComplete(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, l *rig, _ *searcher) {
		l.sends(byTitle("milk", taskID), unknown)
		time.Sleep(2 * window)
		l.repeats(byTitle("milk", otherID), unknown)
		l.repeats(byTitle("milk", ""), unknown)
		l.sends(byTitle("milk", taskID), done)
	})
}

func TestAddCompleteAddCompleteDoesAllFour(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(_ *testing.T, a, b *rig) {
		for _, id := range []string{"first", "unanswered", "third", "fourth"} {
			task := Outcome{State: Done, TaskID: id}
			a.sends(create("milk"), task)
			if id == "unanswered" {
				b.abandons(byTitle("milk", id))
				continue
			}
			b.sends(byTitle("milk", id), task)
			a.repeats(byTitle("milk", ""), task)
		}
	})
}

func TestATaskIsNotCompletedTwiceWhileOneWriteIsOpen(t *testing.T) {
	eachStore(t, Options{Window: time.Hour}, func(t *testing.T, a, b *rig) {
		reply := a.abandons(byTitle("milk", taskID))
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if result, err := b.Do(ctx, complete("hall", taskID), admitted, b.neverSend); err != nil || result.State != Unknown {
			t.Fatalf("%+v, %v", result, err)
		}
		reply <- done
		b.repeats(complete("hall", taskID), done)

		a.sends(byTitle("eggs", otherID), unknown)
		if result, err := b.Do(t.Context(), byTitle("buy eggs", otherID), admitted, b.neverSend); err != nil || result.State != Unknown || !result.Repeat {
			t.Fatalf("%+v, %v", result, err)
		}
	})
}

func TestAWaitingCompleteIsSentIfTheFirstIsRefused(t *testing.T) {
	onFakeTime(t, func(_ *testing.T, l *rig, _ *searcher) {
		reply := l.abandons(byTitle("milk", taskID))
		time.AfterFunc(time.Second, func() { reply <- notDone })
		l.sends(byTitle("buy milk", taskID), done)
	})
}

func TestAnEarlierCompleteSparesASendOnlyWithProof(t *testing.T) {
	onFakeTime(t, func(t *testing.T, l *rig, army *searcher) {
		l.sends(complete("kitchen", taskID), done)
		l.sends(complete("hall", taskID), done)
		army.shows(complete("", taskID), taskID)
		if result, _ := l.call(complete("porch", taskID), l.neverSend); result.Outcome != done || !result.Repeat {
			t.Errorf("%+v", result)
		}
	})
}

func TestWithoutTheMarkARepeatNamesNoTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, Options{Window: window})
		l.sends(create("milk"), done)
		l.store = unreadable{l.store, l.completedKey(taskID)}
		if result := testbed.Must(l.Do(t.Context(), create("milk"), admitted, l.neverSend)); result.State != Unknown || result.TaskID != "" {
			t.Errorf("%+v", result)
		}
	})
}

type unreadable struct {
	Store
	broken key
}

func (s unreadable) load(ctx context.Context, k key) (entry, revision, error) {
	if k == s.broken {
		return entry{}, 0, errors.New("timeout")
	}
	return s.Store.load(ctx, k)
}
