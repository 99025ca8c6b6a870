package standin

import (
	"cmp"
	"fmt"
	"time"
)

const (
	defaultBreakerTime = 30 * time.Second
	failuresToOpen     = 5
)

// A breaker stands between the responder and the task bot, for one subject.
type breaker struct {
	failures  int // in a row
	openUntil time.Time
}

// OpenBreaker opens a task subject's circuit breaker, as a timeout would.
func (a *Army) OpenBreaker(subject string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.countFailures(subject, failuresToOpen)
}

// CloseBreakers closes every circuit breaker.
func (a *Army) CloseBreakers() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.breakers)
}

// countFailures keeps the count while the breaker is open, so one more failure opens it again.
func (a *Army) countFailures(subject string, n int) {
	b := a.breakers[subject]
	b.failures += n
	if b.failures >= failuresToOpen {
		b.openUntil = time.Now().Add(cmp.Or(a.conditions.BreakerTime, defaultBreakerTime))
	}
	a.breakers[subject] = b
}

// forward has the task bot do the work, if the request reaches it, and reports
// whether the task bot's own answer came back.
func (a *Army) forward(subject string, work func() answer) (reply answer, answered bool) {
	if left := time.Until(a.breakers[subject].openUntil); left > 0 {
		return failed("upstream_error", fmt.Sprintf("{:circuit_open, %d}", left.Milliseconds())), false
	}
	if a.conditions.TaskBotDown || a.conditions.UpstreamError != "" {
		if a.conditions.Breaker {
			a.countFailures(subject, 1)
		}
		return failed("upstream_error", cmp.Or(a.conditions.UpstreamError, ":no_responders")), false
	}

	reply = work()
	switch {
	case int64(len(reply.body)) > a.conn.MaxPayload():
		// The broker disconnects a client that sends this much.
		a.countFailures(subject, failuresToOpen)
		return a.timedOut(len(reply.body)), false
	case reply.body == nil || a.conditions.TimesOut:
		if a.conditions.Breaker {
			a.countFailures(subject, failuresToOpen)
		}
		return a.timedOut(0), false
	}
	delete(a.breakers, subject)
	if reply.failed && a.conditions.WrapsRejections {
		return succeeded(reply.body), true
	}
	return reply, true
}

func (a *Army) timedOut(lost int) answer {
	reply := failed("upstream_error", ":timeout")
	reply.lost = lost
	if a.conditions.RealLatency {
		reply.wait = upstreamWait
	}
	return reply
}
