package standin

import "time"

// Conditions are the states that the real Bot Army can be in. The zero value is
// a healthy one that answers at once.
type Conditions struct {
	// Breaker makes one timeout, or five failures in a row, open a subject's circuit
	// breaker. A reply that is too large for the broker opens it even without this.
	Breaker bool
	// BreakerTime is how long a breaker stays open; zero means 30 seconds.
	BreakerTime time.Duration
	// Standby adds a second task bot that refuses every write which the leader stores.
	Standby Standby
	// RealLatency makes task requests take as long as the real task bot's were
	// measured to, and a timeout its full five seconds.
	RealLatency bool
	// MessageTime is added to every request on every subject.
	MessageTime time.Duration

	// TaskBotDown leaves the responder up with nothing behind it: `:no_responders`.
	TaskBotDown bool
	// UpstreamError, such as ":not_connected", answers every task request. Nothing is done.
	UpstreamError string
	// TimesOut has the task bot do the work too late, so that the answer is `:timeout`.
	TimesOut bool
	// StoresTwice makes two tasks of each create, as the task bot has after a reconnect.
	StoresTwice bool
	// OldTaskBot is the August 2026 release, which loses its memory with every write.
	// Until a list or search reloads it, a complete is answered `:not_found`.
	OldTaskBot bool
	// WrapsRejections puts the task bot's failures inside a success, as production has.
	WrapsRejections bool

	// DocsFallback answers from loose substring matches, marked `"fallback":"keyword"`.
	DocsFallback bool
	// NullHeadings leaves every document without a heading.
	NullHeadings bool
	// OldChat answers a question at once, and not through a job.
	OldChat bool
	// ChatFails ends every job as `failed`.
	ChatFails bool
}

// A Standby says how a standby task bot's `:not_leader` reaches the sender.
type Standby int

const (
	// NoStandby leaves the leader alone.
	NoStandby Standby = iota
	// StandbyFirstAnswer passes on only the refusal, as the public responder does.
	StandbyFirstAnswer
	// StandbyBothAnswers sends the refusal and then the leader's reply, on one inbox.
	StandbyBothAnswers
)

// Set replaces the conditions, from the next request on.
func (a *Army) Set(conditions Conditions) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.conditions = conditions
}

// The real task bot's times on PostgreSQL, in milliseconds, at each count of open tasks.
var (
	measuredAt   = [3]float64{60, 600, 3000}
	listMillis   = [3]float64{1.1, 2.0, 7.9}
	searchMillis = [3]float64{1.1, 5.3, 45}
)

const (
	writeLatency = 48 * time.Millisecond
	upstreamWait = 5 * time.Second
)

func (c Conditions) latency(subject string, openTasks int) time.Duration {
	if c.RealLatency {
		switch subject {
		case SubjectList:
			return c.MessageTime + interpolate(listMillis, openTasks)
		case SubjectSearch:
			return c.MessageTime + interpolate(searchMillis, openTasks)
		case SubjectCreate, SubjectComplete:
			return c.MessageTime + writeLatency
		}
	}
	return c.MessageTime
}

// interpolate is flat below the first measurement, and extends the last slope.
func interpolate(millis [3]float64, openTasks int) time.Duration {
	n, i := max(float64(openTasks), measuredAt[0]), 0
	if n > measuredAt[1] {
		i = 1
	}
	slope := (millis[i+1] - millis[i]) / (measuredAt[i+1] - measuredAt[i])
	return time.Duration((millis[i] + slope*(n-measuredAt[i])) * float64(time.Millisecond)).Round(time.Microsecond)
}
