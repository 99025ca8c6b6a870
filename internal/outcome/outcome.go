// Package outcome holds the two tables of what the bridge can answer: how a tool
// call can end, and why a request can be refused before any tool runs. Responses,
// the log, the metrics, the status page and `bridge check` all draw from them.
package outcome

import "iter"

// An Outcome is how a tool call ended. Its word starts the text of a failure, and
// labels the metric and the log line.
type Outcome uint8

// InternalError is the zero value, so that nothing succeeds by accident.
const (
	InternalError Outcome = iota
	OK
	InvalidArguments
	RateLimited
	Unavailable
	NotFound
	Ambiguous
	Rejected
	Timeout
	BadReply
	Unknown
	StillWorking
	Cancelled

	// Count is the number of outcomes.
	Count = iota
)

var outcomes = [Count]struct {
	word   string
	fault  bool
	advice string
	remedy string
}{
	InternalError: {word: "internal_error", fault: true,
		advice: "Tell the operator, and check whether a write took effect before repeating it.",
		remedy: "A write may have happened. Report the log line with this call's stack."},
	OK: {word: "ok"},
	InvalidArguments: {word: "invalid_arguments",
		advice: "Nothing was sent.",
		remedy: "Nothing was sent. The model was told what the argument accepts, and usually corrects it."},
	RateLimited: {word: "rate_limited",
		advice: "Nothing was sent.",
		remedy: "Nothing was sent. The caller was told how long to wait. If it needs more, raise the limit that the detail names."},
	Unavailable: {word: "unavailable", fault: true,
		advice: "Nothing happened, so it is safe to try again.",
		remedy: "Nothing was changed. Start or mend the part that the detail names; `bridge check` finds it."},
	NotFound: {word: "not_found",
		advice: "Nothing was changed.",
		remedy: "Nothing was changed, unless by a chat question. No open task has that id or title, or Bot Army has forgotten the question."},
	Ambiguous: {word: "ambiguous",
		advice: "Nothing was changed.",
		remedy: "Nothing was changed. The words did not single out one task, so the caller was given candidates to choose from."},
	Rejected: {word: "rejected",
		advice: "The same request would be refused again.",
		remedy: "Nothing was changed, unless by a chat question. Bot Army said no, and its log has the cause."},
	Timeout: {word: "timeout", fault: true,
		advice: "Try again.",
		remedy: "No task was changed, unless by a chat question. Check that Bot Army is running and not stuck; if it is only slow, raise TIMEOUT."},
	BadReply: {word: "bad_reply", fault: true,
		advice: "Try again, and tell the operator if it goes on.",
		remedy: "No task was changed, unless by a chat question. Bot Army's answer could not be used: read its log."},
	Unknown: {word: "outcome_unknown", fault: true,
		advice: "The write may have happened.",
		remedy: "The write may have happened, and the bridge goes on looking for it. `bridge receipts list --unknown` shows what stays open."},
	StillWorking: {word: "still_working",
		advice: "Ask exactly the same question again to get the answer.",
		remedy: "Bot Army has the question. The caller gets the answer by asking it again."},
	Cancelled: {word: "cancelled",
		remedy: "The client left before the answer, and no task was changed, unless by a chat question. If this recurs, set TIMEOUT below the vendor's own."},
}

// Outcomes yields them all.
func Outcomes() iter.Seq[Outcome] { return upTo[Outcome](Count) }

// Parse returns the outcome with this word.
func Parse(word string) (Outcome, bool) { return named(Outcomes(), word) }

func (o Outcome) String() string { return outcomes[o].word }

// MarshalText gives the word.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads the word.
func (o *Outcome) UnmarshalText(word []byte) error { return unmarshal(o, Outcomes(), word) }

// Fault reports whether the operator should look into it, as opposed to a success,
// a plain no, or the caller's own doing.
func (o Outcome) Fault() bool { return outcomes[o].fault }

// Advice tells the model what to do, when a failure has nothing more particular to say.
func (o Outcome) Advice() string { return outcomes[o].advice }

// Remedy tells the operator whether anything changed, and what to do.
func (o Outcome) Remedy() string { return outcomes[o].remedy }

// Details of Unavailable that `bridge check` tells apart in a result's text.
const (
	NoResponder = "nothing in Bot Army listens for this request"
	BotDown     = "Bot Army's responder is up, but the bot behind it is not running"
)
