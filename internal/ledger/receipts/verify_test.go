package receipts

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
)

const (
	ever = 200 * 365 * 24 * time.Hour

	goldenJanuary  = "receipts-2000-01.jsonl"
	goldenFebruary = "receipts-2000-02.jsonl"
	goldenHead     = "ef9e89701b0a6d4afcfe793d342d4b8c4e6a9a24b1738ac908dc85f003b2d1db"
)

// golden copies a journal that format version 1 wrote: four records in each of
// two months. Never regenerate it. Its key signs nothing else.
func golden(t *testing.T) string { return copyOf(t, "testdata/v1") }

func TestVersion1StillVerifiesReloadsAndGrows(t *testing.T) {
	t.Parallel()
	dir := golden(t)
	if report := testbed.Must(verify(dir, Expect{})); report != (Report{First: 1, Head: Head{8, goldenHead}}) {
		t.Fatalf("%+v", report)
	}
	j := open(t, dir)
	writes := testbed.Must(j.Recent(ever, ever))
	var got []string
	for _, w := range writes {
		got = append(got, fmt.Sprint(w.CorrelationID, " ", w.Outcome, " ", w.TaskID, w.Reason, " ", !w.Told.IsZero()))
	}
	const id = "3f2b8c1e-7a4d-4e9b-9c55-0d6f1a2b3c4d"
	want := []string{"c1 done " + id + " true", "c2 not_done unavailable false", "c3 unknown  false", "c4 done " + id + " true"}
	if !slices.Equal(got, want) || writes[0].Digest != j.Digest([]byte(`write "kitchen" "gtd_task_create" {"title":"Oil the gate"}`)) {
		t.Fatalf("%q, %+v", got, writes[0])
	}
	testbed.Check(t, j.Append(t.Context(), receipt(Sending, "new")))
	if report := testbed.Must(verify(dir, Expect{Head: goldenHead})); report.Head.Seq != 9 {
		t.Fatalf("%+v", report)
	}
}

// The second release added late outcomes, and a numbered file that follows an archived month.
func TestTheSecondReleasesJournalStillReloadsAndGrows(t *testing.T) {
	t.Parallel()
	dir := copyOf(t, "testdata/archived")
	j := open(t, dir)
	var got []string
	for _, w := range testbed.Must(j.Recent(ever, ever)) {
		got = append(got, fmt.Sprint(w.Outcome, " ", w.TaskID, " ", !w.Told.IsZero(), w.Digest == j.Digest([]byte(w.CorrelationID))))
	}
	if want := []string{"done t1 true true", "done t2 false true"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	testbed.Check(t, j.Append(t.Context(), receipt(Sending, "new")))
	if report := testbed.Must(verify(dir, Expect{Partial: true})); report.First != 2 || report.Head.Seq != 8 {
		t.Fatalf("%+v", report)
	}
}

func rewrite(t *testing.T, path string, change func(lines []string) []string) {
	t.Helper()
	lines := slices.Collect(strings.Lines(string(testbed.Must(os.ReadFile(path)))))
	testbed.Check(t, os.WriteFile(path, []byte(strings.Join(change(lines), "")), 0o600))
}

func TestVerifyNamesTheFirstBadRecord(t *testing.T) {
	t.Parallel()
	replace := func(line int, old, replacement string) func([]string) []string {
		return func(l []string) []string {
			l[line-1] = strings.Replace(l[line-1], old, replacement, 1)
			return l
		}
	}
	for name, c := range map[string]struct {
		change func([]string) []string
		where  string
		why    string
	}{
		"changed":           {replace(2, "kitchen", "hallway"), goldenJanuary + " line 2", "signature"},
		"removed":           {func(l []string) []string { return slices.Delete(l, 1, 2) }, goldenJanuary + " line 2", "record 3 where 2 belongs"},
		"repeated":          {func(l []string) []string { return slices.Insert(l, 1, l[0]) }, goldenJanuary + " line 2", "record 1 where 2 belongs"},
		"swapped":           {func(l []string) []string { return []string{l[0], l[1], l[3], l[2]} }, goldenJanuary + " line 3", "record 4 where 3"},
		"first removed":     {func(l []string) []string { return l[1:] }, goldenJanuary + " line 1", "--partial"},
		"month cut short":   {func(l []string) []string { return l[:3] }, goldenFebruary + " line 1", "record 5 where 4"},
		"month torn":        {replace(4, "\"}\n", ""), goldenJanuary + " line 4", "not a receipt"},
		"not JSON":          {replace(3, "{", "milk"), goldenJanuary + " line 3", "not a receipt"},
		"a newer format":    {replace(3, `"v":1`, `"v":2`), goldenJanuary + " line 3", "needs a newer bridge"},
		"an endless line":   {replace(3, "{", strings.Repeat(" ", 4<<20)+"{"), goldenJanuary + " line 3", "not a receipt"},
		"a member appended": {replace(3, "\"}\n", "\",\"note\":\"x\"}\n"), goldenJanuary + " line 3", "signature"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := golden(t)
			rewrite(t, filepath.Join(dir, goldenJanuary), c.change)
			_, err := verify(dir, Expect{})
			testbed.WantError(t, err, c.where, c.why)
		})
	}
}

func TestVerifyNoticesAChangeToAnyByte(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	session(t, dir, "a")
	key := testbed.Must(ReadPublicKey(filepath.Join(dir, PublicKeyFile)))
	whole := testbed.Must(os.ReadFile(newest(dir)))
	for i := range len(whole) - 1 {
		changed := bytes.Clone(whole)
		changed[i] ^= 0x20 // turns a hexadecimal letter into its capital
		if l := parse("", changed); l.follows(Head{}, key) == nil {
			t.Fatalf("accepted %s", changed)
		}
	}
}

func TestVerifyNoticesTwoHistoriesSpliced(t *testing.T) {
	t.Parallel()
	ours, theirs := golden(t), golden(t)
	session(t, ours, "a", "b")
	session(t, theirs, "c", "d")
	fork := slices.Collect(strings.Lines(string(testbed.Must(os.ReadFile(newest(theirs))))))
	rewrite(t, newest(ours), func(l []string) []string { return []string{l[0], fork[1]} })
	_, err := verify(ours, Expect{})
	testbed.WantError(t, err, "line 2", "spliced")
}

func TestAnEarlierHeadRevealsTruncation(t *testing.T) {
	t.Parallel()
	dir := golden(t)
	rewrite(t, filepath.Join(dir, goldenFebruary), func(l []string) []string { return l[:3] })
	_, err := verify(dir, Expect{Head: goldenHead})
	testbed.WantError(t, err, "ends at record 7", "cut short")
}

func TestOldMonthsMayBeArchived(t *testing.T) {
	t.Parallel()
	dir := golden(t)
	testbed.Check(t, os.Remove(filepath.Join(dir, goldenJanuary)))
	session(t, dir, "a")
	if report := testbed.Must(verify(dir, Expect{Partial: true})); report.First != 5 || report.Head.Seq != 9 {
		t.Fatalf("%+v", report)
	}
}

func TestACopySavedOnWindowsIsTheSameJournal(t *testing.T) {
	t.Parallel()
	dir := golden(t)
	for _, name := range []string{goldenJanuary, goldenFebruary, PublicKeyFile, privateKeyFile} {
		rewrite(t, filepath.Join(dir, name), func(l []string) []string {
			return []string{"\ufeff", strings.ReplaceAll(strings.Join(l, ""), "\n", "\r\n"), "\r\n"}
		})
	}
	session(t, dir, "a")
	if report := testbed.Must(verify(dir, Expect{Head: goldenHead})); report.Head.Seq != 9 {
		t.Fatalf("%+v", report)
	}
}
