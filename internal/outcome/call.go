package outcome

import "time"

// A Call is one finished tool call. It holds no argument and no result.
type Call struct {
	Tool          string
	CorrelationID string
	Outcome       Outcome
	Detail, Code  string // of its Failure
	Repeat        bool
	RepeatOf      string // the correlation id of the call that sent an unknown write
	Duration      time.Duration
	Backend       time.Duration // the wait for Bot Army; 0 if nothing was sent
}

// A Write names a create or a complete by the call that sent it.
type Write struct {
	Caller        string
	Tool          string
	CorrelationID string
}

// Evidence is how a write was settled.
type Evidence string

// The kinds of evidence.
const (
	ByReply   Evidence = "reply"
	ByLookup  Evidence = "look"
	ByReplica Evidence = "replica"
)
