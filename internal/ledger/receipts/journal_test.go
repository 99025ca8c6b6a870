package receipts

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
)

var quiet = Hooks{State: func(error) {}, Mended: func(string) {}}

func open(t testing.TB, dir string) *Journal {
	t.Helper()
	j, err := Open(dir, quiet)
	testbed.Check(t, err)
	t.Cleanup(func() { j.Close() })
	return j
}

func receipt(event Event, name string) Receipt {
	return Receipt{Event: event, Caller: "kitchen", Tool: "gtd_task_create", Digest: name}
}

// session opens the journal, appends a receipt for each name, and closes it.
func session(t *testing.T, dir string, names ...string) {
	t.Helper()
	j := open(t, dir)
	for _, name := range names {
		testbed.Check(t, j.Append(t.Context(), receipt(Sending, name)))
	}
	testbed.Check(t, j.Close())
}

func verify(dir string, expect Expect) (Report, error) {
	expect.Key = testbed.Must(ReadPublicKey(filepath.Join(dir, PublicKeyFile)))
	return Verify(dir, expect)
}

func newest(dir string) string { return slices.Max(testbed.Must(monthFiles(dir))) }

// wantTail checks that the journal is sound, and which receipts a restart finds in the window.
func wantTail(t *testing.T, dir string, window time.Duration, want ...string) []*Write {
	t.Helper()
	j := open(t, dir)
	defer j.Close()
	if report, err := verify(dir, Expect{}); err != nil || report.Torn {
		t.Fatalf("verify: %+v, %v", report, err)
	}
	tail := testbed.Must(j.Recent(window, window))
	var names []string
	for _, r := range tail {
		names = append(names, r.Digest)
	}
	if !slices.Equal(names, want) {
		t.Fatalf("the tail is %q, want %q", names, want)
	}
	return tail
}

func TestTheChainAndTheDigestsGoOnAfterARestart(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "not", "yet")
	session(t, dir, "a", "b")
	session(t, dir, "line\nbreak")
	wantTail(t, dir, time.Hour, "a", "b", "line\nbreak")

	digest := func(dir string) string {
		j := open(t, dir)
		defer j.Close()
		return j.Digest([]byte("buy milk"))
	}
	if first := digest(dir); first != digest(dir) || first == digest(t.TempDir()) {
		t.Error("a digest must depend on the folder's key, and on nothing else")
	}
	if mode := testbed.Must(os.Stat(filepath.Join(dir, privateKeyFile))).Mode(); mode != 0o600 {
		t.Errorf("the private key has mode %v", mode)
	}
}

func TestConcurrentReceiptsMakeOneChain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	j := open(t, dir)
	var writers sync.WaitGroup
	for i := range 100 {
		writers.Go(func() {
			name := fmt.Sprintf("writer %03d", i)
			if err := j.Append(t.Context(), receipt(Sending, name)); err != nil || !bytes.Contains(testbed.Must(os.ReadFile(newest(dir))), []byte(name)) {
				t.Errorf("%s returned before its receipt was stored: %v", name, err)
			}
		})
	}
	writers.Wait()
	testbed.Check(t, j.Close())
	testbed.WantError(t, j.Append(t.Context(), receipt(Sending, "late")), "closed")
	tail := testbed.Must(open(t, dir).Recent(time.Hour, time.Hour))
	if report := testbed.Must(verify(dir, Expect{})); report.Head.Seq != 100 || len(tail) != 100 {
		t.Errorf("%d records, of which a start reads %d", report.Head.Seq, len(tail))
	}
}

func TestAnyTextCanBeReadBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	long, forged := strings.Repeat("x", 100_000), `,"sig":"00"}`
	session(t, dir, long, "\xff", forged)
	wantTail(t, dir, time.Hour, long, "\ufffd", forged)
}

func TestListStreamsWritesWithTheirLateOutcomes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var lastMonth time.Time
	synctest.Test(t, func(t *testing.T) {
		for month := range 3 {
			lastMonth = time.Now()
			session(t, dir, fmt.Sprint(month))
			time.Sleep(time.Hour)
			j := open(t, dir)
			testbed.Check(t, j.Append(t.Context(), receipt(Done, fmt.Sprint(month))))
			testbed.Check(t, j.Close())
			time.Sleep(january + 4*24*time.Hour)
		}
	})
	var got []string
	for w, err := range testbed.Must(List(dir, time.Time{})) {
		got = append(got, fmt.Sprint(w.Digest, " ", w.Outcome, " ", err))
		if len(got) == 1 { // the last month has not been read yet
			edit(t, dir, "}\n{", "}\nnoise\n{")
		}
	}
	if want := []string{"0 done <nil>", "1 done <nil>", "  " + ErrNotReceipt.Error(), "2 done <nil>"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for w, err := range testbed.Must(List(dir, lastMonth)) {
		if err == nil && w.Digest != "2" {
			t.Errorf("an earlier month was read: %+v", w)
		}
	}
}

// The clock of a synctest bubble starts at midnight on 2000-01-01.
const january = 31 * 24 * time.Hour

func TestTheChainAndTheTailCrossAMonth(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		session(t, dir, "old")
		time.Sleep(january - 10*time.Second)
		j := open(t, dir)
		testbed.Check(t, j.Append(t.Context(), receipt(Sending, "january")))
		time.Sleep(20 * time.Second)
		testbed.Check(t, j.Append(t.Context(), receipt(Sending, "february")))
		testbed.Check(t, j.Close())
		time.Sleep(time.Second)

		tail := wantTail(t, dir, 2*time.Minute, "january", "february")
		if time.Since(tail[0].Time) != 21*time.Second || time.Since(tail[1].Time) != time.Second {
			t.Errorf("ages: %+v", tail)
		}
		if name := filepath.Base(newest(dir)); name != "receipts-2000-02.jsonl" {
			t.Errorf("the newest file is %s", name)
		}
		// A crash just after the new month's file was made.
		testbed.Check(t, os.Truncate(newest(dir), 0))
		session(t, dir, "again")
		wantTail(t, dir, 2*time.Minute, "january", "again")
	})
}

func TestAClockThatIsSetBackKeepsTheOrderAndTheWindow(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(january)
		session(t, dir, "an hour before the step")
		time.Sleep(time.Hour)
		session(t, dir, "just before the step")
	})
	synctest.Test(t, func(t *testing.T) {
		session(t, dir, "after the step")
		wantTail(t, dir, 2*time.Minute, "just before the step", "after the step")
		time.Sleep(2 * time.Minute)
		wantTail(t, dir, 2*time.Minute)
	})
	if files := testbed.Must(monthFiles(dir)); len(files) != 1 {
		t.Errorf("an earlier month was reopened: %q", files)
	}
}

func TestOpenNamesWhatIsWrongAndTheRemedy(t *testing.T) {
	t.Parallel()
	key := func(dir string) string { return filepath.Join(dir, privateKeyFile) }
	for name, c := range map[string]struct {
		spoil func(t *testing.T, dir string)
		want  []string
	}{
		"locked": {func(t *testing.T, dir string) { open(t, dir) }, []string{"in use by another bridge", "STATE_DIR"}},
		"a file in its place": {func(t *testing.T, dir string) {
			testbed.Check(t, os.RemoveAll(dir))
			testbed.Check(t, os.WriteFile(dir, nil, 0o600))
		}, []string{"cannot be written", "STATE_DIR"}},
		"no key":       {func(t *testing.T, dir string) { testbed.Check(t, os.Remove(key(dir))) }, []string{"receipts.key is missing", "restore"}},
		"an empty key": {func(t *testing.T, dir string) { testbed.Check(t, os.Truncate(key(dir), 0)) }, []string{"receipts.key does not hold", "restore"}},
		"another key": {func(t *testing.T, dir string) {
			other := t.TempDir()
			session(t, other)
			testbed.Check(t, os.Rename(key(other), key(dir)))
		}, []string{"another key", "bridge receipts verify"}},
		"a changed last record": {func(t *testing.T, dir string) { edit(t, dir, `"digest":"b"`, `"digest":"c"`) }, []string{"signature", "restore"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			session(t, dir, "a", "b")
			public := testbed.Must(os.ReadFile(filepath.Join(dir, PublicKeyFile)))
			c.spoil(t, dir)
			_, err := Open(dir, quiet)
			testbed.WantError(t, err, c.want...)
			if now, err := os.ReadFile(filepath.Join(dir, PublicKeyFile)); err == nil && !bytes.Equal(now, public) {
				t.Error("the public key was replaced")
			}
		})
	}
}

func TestTheTailRefusesAChangedRecord(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	session(t, dir, "a", "b")
	edit(t, dir, `"digest":"a"`, `"digest":"c"`)
	j := open(t, dir)
	_, err := j.Recent(time.Hour, time.Hour)
	testbed.WantError(t, err, "bad record", "signature")
	if writes, err := j.Recent(0, time.Hour); err != nil || len(writes) != 1 {
		t.Errorf("beyond the window: %+v, %v", writes, err)
	}
}

func edit(t *testing.T, dir, old, replacement string) {
	t.Helper()
	testbed.Check(t, os.WriteFile(newest(dir), bytes.ReplaceAll(testbed.Must(os.ReadFile(newest(dir))), []byte(old), []byte(replacement)), 0o600))
}

func BenchmarkAppend(b *testing.B) {
	j := open(b, b.TempDir())
	r := receipt(Sending, j.Digest(nil))
	for b.Loop() {
		testbed.Check(b, j.Append(b.Context(), r))
	}
}

// copyOf is what a crash at this moment would leave.
func copyOf(t *testing.T, dir string) string {
	t.Helper()
	left := t.TempDir()
	testbed.Check(t, os.CopyFS(left, os.DirFS(dir)))
	return left
}
