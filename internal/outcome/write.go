package outcome

// A Write names a create or a complete by the call that sent it.
type Write struct {
	Caller        string `json:"caller"`
	Tool          string `json:"tool"`
	CorrelationID string `json:"correlation_id"`
}

// Evidence is how a write was settled.
type Evidence string

// The kinds of evidence.
const (
	ByReply   Evidence = "reply"
	ByLook    Evidence = "look"
	ByReplica Evidence = "replica"
)
