package ledger

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/receipts"
	"aipibridge/internal/telemetry"
)

func openOn(t *testing.T, dir string) *rig { return openLooking(t, dir, nil) }

func openLooking(t *testing.T, dir string, look Look) *rig {
	journal := testbed.Must(receipts.Open(dir, receipts.Hooks{Log: telemetry.Discard().Log(), State: func(error) {}, Mended: func(string) {}}))
	t.Cleanup(func() { journal.Close() })
	return open(t, Options{Window: 2 * time.Minute, Journal: journal, Look: look})
}

// copyOf is what a crash at this moment would leave.
func copyOf(t *testing.T, dir string) string {
	left := t.TempDir()
	if err := os.CopyFS(left, os.DirFS(dir)); err != nil {
		t.Error(err)
	}
	return left
}

func TestTheLedgerIsReloadedAfterACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		before := openOn(t, dir)
		before.sends(create("expired"), Outcome{State: Done, TaskID: "a third task"})
		time.Sleep(90 * time.Second)
		first := before.sends(create("done"), other)
		before.sends(create("refused"), notDone)
		before.sends(create("garbled"), unknown)
		before.abandons(create("in flight"))
		before.sends(create("completed"), done)
		before.sends(complete("hall", taskID), done)
		time.Sleep(time.Minute)

		after := openOn(t, copyOf(t, dir))
		if repeat := after.repeats(create("done"), other); repeat.HeldUntil.Sub(first.HeldUntil).Abs() > time.Millisecond {
			t.Errorf("the window ended at %v, and now ends at %v", first.HeldUntil, repeat.HeldUntil)
		}
		after.repeats(create("garbled"), Outcome{})
		after.repeats(create("in flight"), Outcome{})
		after.repeats(complete("hall", taskID), done)
		for _, title := range []string{"expired", "refused", "completed"} {
			after.sends(create(title), other)
		}
		time.Sleep(time.Minute)
		after.sends(create("in flight"), other)
	})
}

func TestTheReceiptIsOnDiskBeforeTheSendAndHoldsNoText(t *testing.T) {
	dir := t.TempDir()
	var left string
	testbed.Must(openOn(t, dir).Do(t.Context(), Write{Caller: "kitchen", Arguments: []byte("see the dentist")}, admitted, func(context.Context, func()) Outcome {
		left = copyOf(t, dir)
		return done
	}))
	openOn(t, left).repeats(Write{Caller: "kitchen", Arguments: []byte("see the dentist")}, Outcome{})
	for _, path := range testbed.Must(filepath.Glob(filepath.Join(dir, "*"))) {
		if strings.Contains(string(testbed.Must(os.ReadFile(path))), "dentist") {
			t.Errorf("%s holds the arguments", path)
		}
	}
}

func TestAWriteWithoutAReceiptIsRefusedAndForgotten(t *testing.T) {
	dir := t.TempDir()
	l := openOn(t, dir)
	testbed.Check(t, os.RemoveAll(dir))
	testbed.Check(t, os.WriteFile(dir, nil, 0o600))
	l.refuses(create("milk"), ErrJournal)
	testbed.Check(t, os.Remove(dir))
	l.sends(create("milk"), done)
}

func TestAFullLedgerRefusesAndForgetsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, Options{Window: time.Minute, Store: newMemory(nil, 3)})
		for _, title := range []string{"one", "two", "three"} {
			l.sends(create(title), Outcome{State: Done, TaskID: title})
		}
		l.refuses(create("four"), ErrFull)
		l.repeats(create("one"), Outcome{State: Done, TaskID: "one"})
		time.Sleep(time.Minute)
		l.sends(create("four"), done)

		time.Sleep(horizon(time.Minute))
		l.sends(create("five"), notDone)
		if m := l.store.(*memory); len(m.writes)+m.marks.Len() != 0 {
			t.Errorf("%d writes and %d marks are still kept", len(m.writes), m.marks.Len())
		}
	})
}

func TestARestartKnowsWhatCallersHaveHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, army := t.TempDir(), &searcher{}
		before := openLooking(t, dir, army.look)
		before.sends(create("heard at once"), done)
		before.abandons(create("never heard")) <- done
		before.abandons(create("heard later")) <- done
		synctest.Wait()
		before.repeats(create("heard later"), done)
		lost, resent := create("lost"), create("resent in vain")
		before.abandons(lost)
		before.sends(resent, unknown)
		time.Sleep(3 * time.Minute)
		testbed.Must(before.Do(t.Context(), create("resent in vain"), admitted, func(context.Context, func()) Outcome { return notDone }))
		left := copyOf(t, dir)
		testbed.Check(t, before.Close(t.Context()))

		time.Sleep(50 * time.Minute)
		army.shows(lost, otherID)
		army.shows(resent, taskID)
		after := openLooking(t, left, army.look)
		synctest.Wait()
		if !after.logged("correlation_id=" + lost.CorrelationID + " by=look") {
			t.Error("the start did not settle the lost write")
		}
		after.sends(create("heard at once"), other)
		after.sends(create("heard later"), other)
		after.repeats(create("never heard"), done)
		after.repeats(create("resent in vain"), done)

		army.setDown(true)
		openLooking(t, copyOf(t, left), army.look).repeats(create("lost"), other)
	})
}

func TestARestartKnowsWhichTasksWereCreatedSinceAComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		before := openOn(t, dir)
		before.sends(create("oat milk"), other)
		before.sends(byTitle("milk", taskID), done)
		before.sends(create("milk"), Outcome{State: Done, TaskID: "new"})

		after := openOn(t, copyOf(t, dir))
		after.repeats(byTitle("milk", otherID), done)
		after.sends(byTitle("milk", "new"), Outcome{State: Done, TaskID: "new"})
	})
}

// A release that named writes differently would repeat those of the one before it.
func TestVersion1ReceiptsStillNameTheirWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2000, 2, 1, 0, 1, 0, 0, time.UTC)))
		l := openOn(t, copyOf(t, "../receipts/testdata/v1"))
		sweep := create("Sweep")
		l.repeats(sweep, Outcome{})
		l.repeats(complete("kitchen", taskID), done)
		l.sends(create("Buy milk"), unknown)
		l.sends(create("Oil the gate"), unknown)
	})
}
