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
	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/outcome"
)

func openOn(t *testing.T, dir string) *rig {
	journal := testbed.Must(receipts.Open(dir, receipts.Hooks{State: func(error) {}, Mended: func(string) {}}))
	t.Cleanup(func() { journal.Close() })
	return open(t, Options{Journal: journal})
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
		before.sends(create("expired"), reply{taskID: "a third task"})
		before.abandons(create("never heard")) <- other
		before.abandons(create("heard later")) <- other
		before.repeats(create("heard later"), other)
		before.sends(create("resent in vain"), garbled)
		time.Sleep(window)
		before.call(create("resent in vain"), refused.send)
		before.sends(create("done"), other)
		before.sends(create("refused"), refused)
		before.abandons(create("in flight"))
		before.sends(create("completed"), done)
		before.sends(complete("completed", taskID), done)
		time.Sleep(time.Minute)

		after := openOn(t, copyOf(t, dir))
		after.army.setDown(true)
		after.repeats(create("done"), other)
		after.repeats(create("never heard"), other)
		after.repeats(create("resent in vain"), garbled)
		after.repeats(create("in flight"), garbled)
		after.repeats(complete("completed", otherID), done)
		for _, title := range []string{"expired", "heard later", "refused", "completed"} {
			after.sends(create(title), other)
		}
		time.Sleep(time.Minute)
		after.sends(create("done"), other)
	})
}

func TestTheReceiptIsOnDiskBeforeTheSendAndHoldsNoText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		var left string
		openOn(t, dir).call(create("see the dentist"), func(context.Context, func()) (string, *outcome.Failure) {
			left = copyOf(t, dir)
			return taskID, nil
		})
		openOn(t, left).repeats(create("see the dentist"), garbled)
		for _, path := range testbed.Must(filepath.Glob(filepath.Join(dir, "*"))) {
			if strings.Contains(string(testbed.Must(os.ReadFile(path))), "dentist") {
				t.Errorf("%s holds the arguments", path)
			}
		}
	})
}

// A release that named writes differently would repeat those of the one before it.
func TestVersion1ReceiptsStillNameTheirWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2000, 2, 1, 0, 1, 0, 0, time.UTC)))
		l := openOn(t, copyOf(t, "receipts/testdata/v1"))
		l.repeats(create("Sweep"), garbled)
		byID := complete("", "")
		byID.Arguments = []byte(`{"task_id":"` + taskID + `"}`)
		l.repeats(byID, done)
		l.sends(create("Buy milk"), other)
		l.sends(create("Oil the gate"), other)
	})
}
