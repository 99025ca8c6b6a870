package access

import (
	"testing"
	"time"
	"unsafe"
)

// afterSleep is what time.Now gives once the machine has slept for d: the wall
// clock has moved, and the monotonic reading has not. No API makes such a time.
func afterSleep(t *testing.T, before time.Time, d time.Duration) time.Time {
	after := before.Add(d)
	(*[2]int64)(unsafe.Pointer(&after))[1] -= int64(d)
	if after.Sub(before) != 0 || after.Round(0).Sub(before) != d {
		t.Fatal("time.Time has another layout")
	}
	return after
}

func TestTimeAsleepRefillsABucket(t *testing.T) {
	a, now := NewTokenBucket(1, 5), time.Now()
	a.Take(now, 5)
	if wait := a.Take(afterSleep(t, now, 8*time.Hour), 5); wait != 0 {
		t.Errorf("told to wait %v after a night", wait)
	}
}

func TestAClockThatIsSetBackLocksNobodyOut(t *testing.T) {
	a, now := NewTokenBucket(1, 5), time.Now().Round(0)
	a.Take(now, 5)
	now = now.Add(-time.Hour)
	wait := a.Take(now, 1)
	if wait == 0 || a.Take(now.Add(wait), 1) != 0 {
		t.Errorf("told to wait %v, which is nothing or did not help", wait)
	}
}
