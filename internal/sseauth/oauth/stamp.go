package oauth

import "time"

// A stamp is when something was cached, by the wall clock. The monotonic clock
// stops while the machine sleeps, and would keep a revoked token overnight.
type stamp struct{ unixNano int64 }

func newStamp() stamp { return stamp{time.Now().UnixNano()} }

// newerThan is false for a stamp in the future, as after the clock was set back.
func (s stamp) newerThan(maxAge time.Duration) bool {
	age := time.Duration(time.Now().UnixNano() - s.unixNano)
	return age >= 0 && age < maxAge
}
