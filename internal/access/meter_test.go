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

func TestNewLimitsRefillNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMeter(limits)
		for range limits.Writes {
			if m.TakeWrite() != 0 {
				t.Fatal("refused within the limit")
			}
		}
		m.Set(limits)
		wait := m.TakeWrite()
		if wait < 20*time.Second || wait > 21*time.Second {
			t.Fatalf("told to wait %v at three a minute", wait)
		}
		time.Sleep(wait)
		if m.TakeWrite() != 0 {
			t.Error("refused after the wait")
		}
	})
}

func TestCallsInFlight(t *testing.T) {
	m := NewMeter(limits)
	if first, second, third := m.BeginCall(), m.BeginCall(), m.BeginCall(); !first || !second || third {
		t.Fatalf("with room for two: %t, %t, %t", first, second, third)
	}
	m.EndCall()
	if !m.BeginCall() {
		t.Error("an ended call's room was not given back")
	}
}
