package access

import (
	"time"

	"golang.org/x/time/rate"
)

// A TokenBucket refills by the wall clock, since the
// monotonic clock stops while the machine sleeps. It is safe for concurrent use.
type TokenBucket struct{ limiter *rate.Limiter }

// NewTokenBucket returns a full bucket.
func NewTokenBucket(perSecond float64, burst int) TokenBucket {
	return TokenBucket{rate.NewLimiter(rate.Limit(perSecond), burst)}
}

// Take spends n and returns zero, or spends nothing and returns how long to
// wait. The wait is rounded up to whole seconds, the unit of Retry-After.
func (b TokenBucket) Take(now time.Time, n int) time.Duration {
	now = now.Round(0)
	if b.limiter.AllowN(now, n) {
		return 0
	}
	// Taking nothing moves the bucket's time to now. After the clock was set
	// back, an empty bucket would otherwise stay empty until it caught up.
	b.limiter.AllowN(now, 0)
	missing := max(float64(n)-b.limiter.TokensAt(now), 0)
	return time.Duration(missing/float64(b.limiter.Limit())+1) * time.Second
}

// giveBack returns one. The bucket drops whatever exceeds its burst.
func (b TokenBucket) giveBack(now time.Time) { b.limiter.AllowN(now.Round(0), -1) }

// resize keeps what is left, as far as it fits.
func (b TokenBucket) resize(now time.Time, perSecond float64, burst int) {
	b.limiter.SetLimitAt(now.Round(0), rate.Limit(perSecond))
	b.limiter.SetBurstAt(now.Round(0), burst)
}
