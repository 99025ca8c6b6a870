package tools

import (
	"cmp"
	"fmt"
	"time"
)

// The reasons for a failure. The same word starts the caller's text and labels the
// metric and the log line.
const (
	invalidArguments = "invalid_arguments"
	rateLimited      = "rate_limited"
	unavailable      = "unavailable"
	notFound         = "not_found"
	rejected         = "rejected"
	timeout          = "timeout"
	badReply         = "bad_reply"
	outcomeUnknown   = "outcome_unknown"
	stillWorking     = "still_working"
	internalError    = "internal_error"
)

var usualAdvice = map[string]string{
	invalidArguments: "Nothing was sent.",
	unavailable:      "Nothing happened, so it is safe to try again.",
	notFound:         "Nothing was changed.",
	rejected:         "The same request would be refused again.",
	timeout:          "Try again.",
	badReply:         "Try again, and tell the operator if it goes on.",
	internalError:    "Tell the operator, and check whether a write took effect before repeating it.",
}

// A failure is how a call ended without success.
type failure struct {
	reason  string
	detail  string // what happened; it is logged, so it holds no text from the caller or Bot Army
	advice  string // in place of the reason's usual advice
	certain bool   // Bot Army did nothing
}

func fail(reason, detail string) *failure { return &failure{reason: reason, detail: detail} }

func invalid(format string, values ...any) *failure {
	return fail(invalidArguments, fmt.Sprintf(format, values...))
}

// noEvidence is for a reply that neither refuses nor holds what success needs.
func noEvidence(needed string) *failure {
	return fail(badReply, "Bot Army's reply does not hold "+needed)
}

func overLimit(detail string, wait time.Duration) *failure {
	return &failure{reason: rateLimited, detail: detail, advice: fmt.Sprintf("Nothing was sent. Try again in %v.", wait)}
}

// RateLimited is the result of a call that came over its caller's request rate.
func RateLimited(wait time.Duration) Result {
	return overLimit("this caller sends too many requests (RATE_LIMIT)", wait).answer().render(0, 0)
}

func (f *failure) Error() string { return f.reason + ": " + f.detail }

func (f *failure) answer() answer {
	return fixed(Result{Text: f.Error() + ". " + cmp.Or(f.advice, usualAdvice[f.reason]), IsError: true})
}
