package access

import (
	"sync/atomic"
	"time"
)

const burstSeconds = 3

// A Meter counts one caller's use. It outlives a reload, so that editing the
// callers file refills no token bucket.
type Meter struct {
	limits   atomic.Pointer[Limits]
	requests TokenBucket
	writes   TokenBucket
	calls    atomic.Int64
}

// NewMeter returns a meter with full token buckets.
func NewMeter(l Limits) *Meter {
	m := &Meter{requests: NewTokenBucket(0, l.Rate*burstSeconds), writes: NewTokenBucket(0, l.Writes)}
	m.Set(l)
	return m
}

// Set changes the limits, and refills nothing.
func (m *Meter) Set(l Limits) {
	m.limits.Store(&l)
	m.requests.resize(time.Now(), float64(l.Rate), m.RequestBurst())
	m.writes.resize(time.Now(), float64(l.Writes)/60, l.Writes)
}

// Limits returns the limits in force.
func (m *Meter) Limits() Limits { return *m.limits.Load() }

// RequestBurst is the most requests that can be taken at once, after any wait.
func (m *Meter) RequestBurst() int { return m.limits.Load().Rate * burstSeconds }

// TakeRequests spends n requests, or none, and then returns how long to wait.
func (m *Meter) TakeRequests(n int) time.Duration { return m.requests.Take(time.Now(), n) }

// TakeWrite spends one write, or returns how long to wait.
func (m *Meter) TakeWrite() time.Duration { return m.writes.Take(time.Now(), 1) }

// ReturnWrite gives back a write that was taken and then certainly did not happen.
func (m *Meter) ReturnWrite() { m.writes.giveBack(time.Now()) }

// BeginCall claims room for one call in flight. EndCall gives it back.
func (m *Meter) BeginCall() bool {
	calls := m.calls.Add(1)
	if calls > int64(m.limits.Load().Calls) {
		m.calls.Add(-1)
		return false
	}
	return true
}

// EndCall releases the room that BeginCall claimed.
func (m *Meter) EndCall() { m.calls.Add(-1) }
