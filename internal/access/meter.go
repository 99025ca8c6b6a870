package access

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// The range of a result's size. The smallest still holds any failure or one task.
const (
	MinResultBytes = 1024
	MaxResultBytes = 262144
)

const burstSeconds = 3

// Limits bound one caller.
type Limits struct {
	Rate        int // requests a second
	Writes      int // creates and completes a minute
	Calls       int // calls in flight
	Sessions    int // open streams
	ResultBytes int // the whole encoded response of one call
	Timeout     time.Duration
}

// Check names the first limit that is out of range.
func (l Limits) Check() error {
	const most = 1_000_000_000
	return cmp.Or(
		within("RATE_LIMIT", l.Rate, 1, most),
		within("WRITE_LIMIT", l.Writes, 1, most),
		within("MAX_CALLS", l.Calls, 1, most),
		within("MAX_SESSIONS", l.Sessions, 1, most),
		within("MAX_RESULT_BYTES", l.ResultBytes, MinResultBytes, MaxResultBytes),
		within("TIMEOUT", l.Timeout, 10*time.Millisecond, 15*time.Minute),
	)
}

func within[T cmp.Ordered](name string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %v: set it between %v and %v", name, value, least, most)
	}
	return nil
}

// A Meter counts one caller's use. It outlives a reload, so that editing the
// callers file refills nobody's allowance.
type Meter struct {
	limits   atomic.Pointer[Limits]
	requests *rate.Limiter
	writes   *rate.Limiter
	calls    atomic.Int64
}

// NewMeter returns a meter with its whole allowance unspent.
func NewMeter(l Limits) *Meter {
	m := &Meter{
		requests: rate.NewLimiter(0, l.Rate*burstSeconds),
		writes:   rate.NewLimiter(0, l.Writes),
	}
	m.Set(l)
	return m
}

// Set changes the limits and keeps what was spent.
func (m *Meter) Set(l Limits) {
	m.limits.Store(&l)
	m.requests.SetLimit(rate.Limit(l.Rate))
	m.requests.SetBurst(l.Rate * burstSeconds)
	m.writes.SetLimit(rate.Limit(l.Writes) / 60)
	m.writes.SetBurst(l.Writes)
}

// Limits returns the limits in force.
func (m *Meter) Limits() Limits { return *m.limits.Load() }

// TakeRequests spends n requests, or none, and then returns how long to wait.
func (m *Meter) TakeRequests(n int) time.Duration { return take(m.requests, n) }

// TakeWrite spends one write, or returns how long to wait.
func (m *Meter) TakeWrite() time.Duration { return take(m.writes, 1) }

// ReturnWrite gives back a write that was taken and then certainly did not happen.
func (m *Meter) ReturnWrite() { m.writes.AllowN(time.Now(), -1) }

// take rounds the wait up to whole seconds, the unit of Retry-After.
func take(limiter *rate.Limiter, n int) time.Duration {
	if n == 0 {
		return 0
	}
	now := time.Now()
	if limiter.AllowN(now, n) {
		return 0
	}
	missing := float64(n) - limiter.TokensAt(now)
	return time.Duration(max(missing, 0)/float64(limiter.Limit())+1) * time.Second
}

// BeginCall claims room for one call in flight. EndCall gives it back.
func (m *Meter) BeginCall() bool {
	if m.calls.Add(1) > int64(m.limits.Load().Calls) {
		m.calls.Add(-1)
		return false
	}
	return true
}

// EndCall releases the room that BeginCall claimed.
func (m *Meter) EndCall() { m.calls.Add(-1) }
