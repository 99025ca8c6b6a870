package ledger

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/receipts"
)

func openOn(t *testing.T, dir string) *rig {
	journal := must(receipts.Open(dir))
	t.Cleanup(func() { journal.Close() })
	return open(t, Options{Window: 2 * time.Minute, Journal: journal})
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
		other := Outcome{State: Done, TaskID: "another task"}
		before.sends(create("expired"), other)
		time.Sleep(90 * time.Second)
		first := before.sends(create("done"), other)
		before.sends(create("refused"), notDone)
		before.sends(create("garbled"), unknown)
		before.abandons(create("in flight"))
		before.sends(create("completed"), done)
		before.sends(complete("hall", taskID), done)
		time.Sleep(time.Minute)

		after := openOn(t, copyOf(t, dir))
		if repeat := after.repeats(create("done"), other); !repeat.HeldUntil.Equal(first.HeldUntil) {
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
	must(openOn(t, dir).Do(t.Context(), Write{Caller: "kitchen", Arguments: []byte("see the dentist")}, admitted, func(context.Context, func()) Outcome {
		left = copyOf(t, dir)
		return done
	}))
	openOn(t, left).repeats(Write{Caller: "kitchen", Arguments: []byte("see the dentist")}, Outcome{})
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*"))) {
		if strings.Contains(string(must(os.ReadFile(path))), "dentist") {
			t.Errorf("%s holds the arguments", path)
		}
	}
}

func TestAWriteWithoutAReceiptIsRefusedAndForgotten(t *testing.T) {
	dir := t.TempDir()
	l := openOn(t, dir)
	away := filepath.Join(t.TempDir(), "away")
	if err := os.Rename(dir, away); err != nil {
		t.Fatal(err)
	}
	l.refuses(create("milk"), ErrJournal)
	if err := os.Rename(away, dir); err != nil {
		t.Fatal(err)
	}
	l.sends(create("milk"), done)
}

// A release that named writes differently would repeat those of the one before it.
func TestVersion1ReceiptsStillNameTheirWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2000, 2, 1, 0, 1, 0, 0, time.UTC)))
		l := openOn(t, copyOf(t, "../receipts/testdata/v1"))
		l.repeats(create("Sweep"), Outcome{})
		l.repeats(complete("kitchen", taskID), done)
		l.sends(create("Buy milk"), unknown)
		l.sends(create("Oil the gate"), unknown)
	})
}
