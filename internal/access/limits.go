package access

import (
	"fmt"
	"time"
)

// The range of a result's size. The smallest still holds any failure or one task.
const (
	MinResultBytes = 1024
	MaxResultBytes = 262144
)

// Limits bound one caller. For each of them, less is stricter.
type Limits struct {
	Rate        int // requests a second
	Writes      int // creates and completes a minute
	Calls       int // calls in flight
	Sessions    int // open streams
	ResultBytes int // the whole encoded response of one call
	Timeout     time.Duration
}

// MaxCount is the most that any limit may count.
const MaxCount = 1_000_000_000

// EachLimit has a row for every field of Limits. The callers file is read,
// edited and listed from it.
var EachLimit = []Limit{
	newLimit("rate_limit", func(l *Limits) *int { return &l.Rate }, 1, MaxCount),
	newLimit("write_limit", func(l *Limits) *int { return &l.Writes }, 1, MaxCount),
	newLimit("max_calls", func(l *Limits) *int { return &l.Calls }, 1, MaxCount),
	newLimit("max_sessions", func(l *Limits) *int { return &l.Sessions }, 1, MaxCount),
	newLimit("max_result_bytes", func(l *Limits) *int { return &l.ResultBytes }, MinResultBytes, MaxResultBytes),
	newLimit("timeout", func(l *Limits) *time.Duration { return &l.Timeout }, 10*time.Millisecond, 15*time.Minute),
}

// A Limit describes one field of Limits. Its value is a count, or nanoseconds.
type Limit struct {
	Key        string // in the callers file; in upper case, the setting
	IsDuration bool
	Get        func(Limits) int64
	Set        func(*Limits, int64)

	least, most int64
}

func newLimit[T int | time.Duration](key string, field func(*Limits) *T, least, most T) Limit {
	_, isDuration := any(least).(time.Duration)
	return Limit{
		Key: key, IsDuration: isDuration, least: int64(least), most: int64(most),
		Get: func(l Limits) int64 { return int64(*field(&l)) },
		Set: func(l *Limits, value int64) { *field(l) = T(value) },
	}
}

// Format writes a value as an operator would.
func (l Limit) Format(value int64) string {
	if l.IsDuration {
		return time.Duration(value).String()
	}
	return fmt.Sprint(value)
}

// Check refuses a value that is out of range, and calls the limit by this name.
func (l Limit) Check(name string, value int64) error {
	if value < l.least || value > l.most {
		return fmt.Errorf("%s is %s: set it between %s and %s", name, l.Format(value), l.Format(l.least), l.Format(l.most))
	}
	return nil
}

// Or fills the limits that are zero from defaults.
func (l Limits) Or(defaults Limits) Limits {
	for _, limit := range EachLimit {
		if limit.Get(l) == 0 {
			limit.Set(&l, limit.Get(defaults))
		}
	}
	return l
}
