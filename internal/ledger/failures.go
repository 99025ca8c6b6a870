package ledger

import "aipibridge/internal/outcome"

// Why a call sent nothing. What lies behind one of these, such as a path, is for the log alone.
var (
	errTaken   = outcome.Fail(outcome.Unavailable, "another call has taken the write")
	errEnded   = outcome.Fail(outcome.Unavailable, "the call ended before the write was sent")
	errClosed  = outcome.Fail(outcome.Unavailable, "the bridge is shutting down")
	errFull    = outcome.Fail(outcome.Unavailable, "the ledger of recent writes is full")
	errJournal = outcome.Fail(outcome.Unavailable, "the write's receipt could not be stored")
)

// Without the bucket, a replica cannot say that nothing happened: a balancer may have
// given this very call to another replica first.
var (
	errBucket = outcome.Fail(outcome.Unknown, "the replicas' ledger cannot be reached")
	errSplit  = outcome.Fail(outcome.Unknown, "the replicas do not share one ledger, so a write could happen twice: tell the operator")
)
