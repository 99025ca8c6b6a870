package receipts

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
)

func TestADamagedTailIsSetAsideAndLosesNothingElse(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	session(t, source, "a", "b")
	whole := testbed.Must(os.ReadFile(newest(source)))
	first := whole[:bytes.IndexByte(whole, '\n')+1]
	second := whole[len(first):]
	noise := make([]byte, 5000)
	testbed.Must(rand.NewChaCha8([32]byte{}).Read(noise))
	for name, c := range map[string]struct {
		sound, damage []byte
		left          []string
	}{
		"one byte":                {first, second[:1], []string{"a"}},
		"in the signature":        {first, second[:len(second)-9], []string{"a"}},
		"the only line":           {nil, first[:40], nil},
		"an empty file":           {nil, nil, nil},
		"blocks of zeros":         {whole, make([]byte, 40<<10), []string{"a", "b"}},
		"zeros and half a record": {first, slices.Concat(make([]byte, 200), second[200:]), []string{"a"}},
		"lines of random bytes":   {whole, append(noise, '\n'), []string{"a", "b"}},
		"JSON that is no receipt": {whole, []byte("{}\n\n7"), []string{"a", "b"}},
		"all but a newline":       {whole[:len(whole)-1], nil, []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, source)
			testbed.Check(t, os.WriteFile(newest(dir), slices.Concat(c.sound, c.damage), 0o600))
			session(t, dir, "c")
			wantTail(t, dir, time.Hour, append(c.left, "c")...)
			var kept []byte
			for _, name := range SetAside(dir) {
				kept = append(kept, testbed.Must(os.ReadFile(filepath.Join(dir, name)))...)
			}
			if !bytes.Equal(kept, c.damage) {
				t.Errorf("set aside %q, want %q", kept, c.damage)
			}
		})
	}
}

func TestDamageBeforeASoundRecordIsLeftToFailVerify(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	session(t, dir, "a", "b")
	edit(t, dir, "}\n{", "}\n\x00\x00\n{")
	session(t, dir, "c")
	_, err := verify(dir, Expect{})
	testbed.WantError(t, err, "line 2", "not a receipt")
	if aside := SetAside(dir); len(aside) > 0 {
		t.Errorf("set aside %q", aside)
	}
}

func TestTwoBridgesNeverAppend(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		first := open(t, dir)
		testbed.Check(t, first.Append(t.Context(), receipt(Sending, "gone")))
		testbed.Check(t, os.RemoveAll(dir))
		second := open(t, dir)
		testbed.Check(t, second.Append(t.Context(), receipt(Sending, "second")))
		testbed.WantError(t, first.Append(t.Context(), receipt(Sending, "refused")), "in use")
		testbed.Check(t, second.Close())

		testbed.WantError(t, first.Append(t.Context(), receipt(Sending, "refused")), "another key", "restart")
		testbed.Check(t, first.Close())
		wantTail(t, dir, time.Hour, "second")
	})
}

func TestRecordsCutFromARunningJournalFailVerify(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	j := open(t, dir)
	for _, name := range []string{"a", "b"} {
		testbed.Check(t, j.Append(t.Context(), receipt(Sending, name)))
	}
	rewrite(t, newest(dir), func(lines []string) []string { return lines[:1] })
	testbed.Check(t, j.Append(t.Context(), receipt(Sending, "c")))
	_, err := verify(dir, Expect{})
	testbed.WantError(t, err, "record 3 where 2 belongs")
}

func TestANewKeyBeginsANewChain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	session(t, dir, "a")
	testbed.Check(t, os.Remove(newest(dir)))
	testbed.Check(t, os.Remove(filepath.Join(dir, privateKeyFile)))
	session(t, dir, "b")
	wantTail(t, dir, time.Hour, "b")
}

func TestAStuckDiskRefusesWritesAndHoldsUpNoExit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		var degraded atomic.Bool
		hooks := quiet
		hooks.State = func(err error) { degraded.Store(err != nil) }
		j := testbed.Must(Open(dir, hooks))
		stall := func() {
			go j.use(func() error { time.Sleep(time.Minute); return nil }) //nolint:errcheck // the step cannot fail
			time.Sleep(stuckAfter + time.Second)
		}
		stall()
		testbed.WantError(t, j.Append(t.Context(), receipt(Sending, "refused")), "does not answer")
		if !degraded.Load() {
			t.Error("it is not reported")
		}
		testbed.Check(t, j.Append(t.Context(), receipt(Done, "an outcome")))
		if degraded.Load() {
			t.Error("it is still reported")
		}
		stall()
		testbed.WantError(t, j.Close(), "does not answer")
		time.Sleep(time.Minute)
		wantTail(t, dir, time.Hour, "an outcome")
	})
}
