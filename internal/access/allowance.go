package access

import (
	"time"

	"golang.org/x/time/rate"
)

// An Allowance is a token bucket that refills by the wall clock, since the
// monotonic clock stops while the machine sleeps. It is safe for concurrent use.
type Allowance struct{ bucket *rate.Limiter }

// NewAllowance returns a full bucket.
func NewAllowance(perSecond float64, burst int) Allowance {
	return Allowance{rate.NewLimiter(rate.Limit(perSecond), burst)}
}

// Take spends n and returns zero, or spends nothing and returns how long to
// wait. The wait is rounded up to whole seconds, the unit of Retry-After.
func (a Allowance) Take(now time.Time, n int) time.Duration {
	now = now.Round(0)
	if a.bucket.AllowN(now, n) {
		return 0
	}
	// Taking nothing moves the bucket's time to now. After the clock was set
	// back, an empty bucket would otherwise stay empty until it caught up.
	a.bucket.AllowN(now, 0)
	missing := max(float64(n)-a.bucket.TokensAt(now), 0)
	return time.Duration(missing/float64(a.bucket.Limit())+1) * time.Second
}

// giveBack returns one. The bucket drops whatever exceeds its burst.
func (a Allowance) giveBack(now time.Time) { a.bucket.AllowN(now.Round(0), -1) }

// resize keeps what is left, as far as it fits.
func (a Allowance) resize(now time.Time, perSecond float64, burst int) {
	a.bucket.SetLimitAt(now.Round(0), rate.Limit(perSecond))
	a.bucket.SetBurstAt(now.Round(0), burst)
}
