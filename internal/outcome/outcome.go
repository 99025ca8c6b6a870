// Package outcome holds the two tables of what the bridge can answer: how a tool
// call can end, and why a request can be refused before any tool runs. Responses,
// the log, the metrics, the status page and `aipi-bridge check` all draw from them.
package outcome

import (
	"maps"
	"slices"
)

// An Outcome is how a tool call ended. It starts the text of a failure, and labels
// the metric and the log line.
type Outcome string

// Each outcome has its advice for the model, and its remedy for the operator.
var (
	InternalError = newOutcome("internal_error", fault,
		"Tell the operator, and check whether a write took effect before repeating it.",
		"A write may have happened. Report the log line with this call's stack.")
	OK               = newOutcome("ok", noFault, "", "")
	InvalidArguments = newOutcome("invalid_arguments", noFault,
		"Nothing was sent.",
		"Nothing was sent. The model was told what the argument accepts, and usually corrects it.")
	RateLimited = newOutcome("rate_limited", noFault,
		"Nothing was sent.",
		"Nothing was sent. The caller was told how long to wait. If it needs more, raise the limit that the detail names.")
	Unavailable = newOutcome("unavailable", fault,
		"Nothing happened, so it is safe to try again.",
		"Nothing was changed. Start or mend the part that the detail names; `aipi-bridge check` finds it.")
	NotFound = newOutcome("not_found", noFault,
		"Nothing was changed.",
		"Bot Army does not have what the call asked for. The caller may have been offered close tasks.")
	Ambiguous = newOutcome("ambiguous", noFault,
		"Nothing was changed.",
		"Nothing was changed. The words did not single out one task, so the caller was given candidates to choose from.")
	Rejected = newOutcome("rejected", noFault,
		"The same request would be refused again.",
		"Bot Army said no, and its log has the cause.")
	Timeout = newOutcome("timeout", fault,
		"Try again.",
		"Check that Bot Army is running and not stuck; if it is only slow, raise TIMEOUT.")
	BadReply = newOutcome("bad_reply", fault,
		"Try again, and tell the operator if it goes on.",
		"Bot Army's answer could not be used: read its log.")
	Unknown = newOutcome("outcome_unknown", fault,
		"The write may have happened.",
		"The write may have happened. `aipi-bridge receipts list --unknown` shows what stays open.")
	StillWorking = newOutcome("still_working", noFault,
		"Ask exactly the same question again to get the answer.",
		"Bot Army has the question. The caller gets the answer by asking it again.")
	Cancelled = newOutcome("cancelled", noFault,
		"",
		"The client left before the answer. If this recurs, set TIMEOUT below the vendor's own.")
)

const fault, noFault = true, false

type outcomeRow struct {
	fault          bool
	advice, remedy string
}

var outcomes = map[Outcome]outcomeRow{}

func newOutcome(o Outcome, isFault bool, advice, remedy string) Outcome {
	outcomes[o] = outcomeRow{isFault, advice, remedy}
	return o
}

// Outcomes lists them all.
func Outcomes() []Outcome { return slices.Sorted(maps.Keys(outcomes)) }

// Fault reports whether the operator should look into it, as opposed to a success,
// a plain no, or the caller's own doing.
func (o Outcome) Fault() bool { return outcomes[o].fault }

// Advice tells the model what to do, when a failure has nothing more particular to say.
func (o Outcome) Advice() string { return outcomes[o].advice }

// Remedy tells the operator what to do, and what changed where that is the same for every tool.
func (o Outcome) Remedy() string { return outcomes[o].remedy }
