package telemetry

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"
)

// The allowance of one kind of line. Each kind has its own, so that a scanner's
// flood of 404s cannot hide a vendor's one 401.
const (
	linesAtOnce = 20
	lineEvery   = time.Second
)

type throttleKey struct{ msg, kind string }

type throttle struct {
	allowance  *rate.Limiter
	suppressed int
}

// throttled returns nil when a line must be left out. The next line of that kind
// says how many were.
func (r *Recorder) throttled(msg, kind string) *slog.Logger {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := throttleKey{msg, kind}
	t := r.throttles[key]
	if t == nil {
		t = &throttle{allowance: rate.NewLimiter(rate.Every(lineEvery), linesAtOnce)}
		r.throttles[key] = t
	}
	if !t.allowance.Allow() {
		t.suppressed++
		r.metrics.suppressed.WithLabelValues(msg).Inc()
		return nil
	}
	log := r.log
	if t.suppressed > 0 {
		log, t.suppressed = log.With("suppressed", t.suppressed), 0
	}
	return log
}
