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
	// Standby adds a second task bot that refuses every write which the leader stores:
	// a create with `:not_leader`, and a complete with `:not_found`.
	Standby Standby
	// RealLatency makes task requests take as long as the real task bot's were
	// measured to, and a timeout its full five seconds.
	RealLatency bool
	// MessageTime is added to every request on every subject.
	MessageTime time.Duration
	// MoveTime is how long a sweep takes to move one task to the inbox; zero means 2 ms.
	MoveTime time.Duration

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
	// DirectDocs answers a query of the documents at once, and not through a job as production does.
	DirectDocs bool
	// NullHeadings leaves every document without a heading.
	NullHeadings bool
	// OldChat answers a question at once, and not through a job.
	OldChat bool
	// ChatFails ends every job as `failed`.
	ChatFails bool
}

// A Standby says how a standby task bot's refusal reaches the sender.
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
