package ledger

import "aipibridge/internal/outcome"

// Why a call sent nothing. What lies behind one of these, such as a path, is for the log alone.
var (
	errTaken   = outcome.Fail(outcome.Unavailable, "another call has taken the write")
	errEnded   = outcome.Fail(outcome.Unavailable, "the call ended before the write was sent")
	errClosed  = outcome.Fail(outcome.Unavailable, "the bridge is shutting down")
	errFull    = outcome.Fail(outcome.Unavailable, "the ledger of recent writes is full")
	errJournal = outcome.Fail(outcome.Unavailable, "the write's receipt could not be stored")
	errBucket  = noLedger("the replicas' ledger cannot be reached")
	errSplit   = noLedger("the replicas do not share one ledger, so a write could happen twice: tell the operator")
)

// noLedger speaks only of this call, since nothing is known of an earlier one.
func noLedger(detail string) *outcome.Failure {
	return &outcome.Failure{Outcome: outcome.Unavailable, Detail: detail, Advice: "This call sent nothing. It is safe to try again."}
}
