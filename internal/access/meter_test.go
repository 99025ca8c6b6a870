package access

import (
	"testing"
	"testing/synctest"
	"time"
)

var limits = Limits{Rate: 2, Writes: 3, Calls: 2}

func TestRequestsHaveABurstOfThreeSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMeter(limits)
		if m.TakeRequests(7) == 0 || m.TakeRequests(6) != 0 {
			t.Fatal("the burst is not 6, or a refused batch spent some of it")
		}
		wait := m.TakeRequests(3)
		if wait != 2*time.Second {
			t.Fatalf("told to wait %v for three requests at two a second", wait)
		}
		time.Sleep(wait)
		if m.TakeRequests(3) != 0 {
			t.Error("refused after the wait")
		}
	})
}

// spendWrites takes every write that is left, and counts them.
func spendWrites(m *Meter) (taken int) {
	for m.TakeWrite() == 0 {
		taken++
	}
	return taken
}

func TestNewLimitsRefillNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMeter(limits)
		spendWrites(m)
		m.TakeRequests(m.RequestBurst())
		m.Set(Limits{Rate: 10, Writes: 12})
		if m.TakeRequests(1) == 0 || spendWrites(m) != 0 {
			t.Fatal("raising the limits refilled a bucket")
		}
		time.Sleep(31 * time.Second)
		if taken := spendWrites(m); taken != 6 || m.TakeRequests(30) != 0 {
			t.Fatalf("%d writes after half a minute at twelve a minute, or the old burst of requests", taken)
		}

		time.Sleep(time.Hour)
		m.Set(limits)
		if taken := spendWrites(m); taken != limits.Writes || m.TakeRequests(7) == 0 {
			t.Errorf("%d writes are left after lowering the limit, or the old burst of requests", taken)
		}
	})
}

func TestAReturnedWriteNeverExceedsTheBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMeter(limits)
		spendWrites(m)
		m.ReturnWrite()
		if taken := spendWrites(m); taken != 1 {
			t.Fatalf("%d writes after one was returned", taken)
		}
		time.Sleep(time.Minute) // the bucket refills while the other writes are in flight
		for range limits.Writes {
			m.ReturnWrite()
		}
		if taken := spendWrites(m); taken != limits.Writes {
			t.Errorf("%d writes at once, with a limit of %d", taken, limits.Writes)
		}
	})
}
