package outcome

import (
	"cmp"
	"fmt"
	"time"
)

// A Failure is how a tool call ended without success.
type Failure struct {
	Outcome Outcome
	Detail  string // what happened; it is logged, so it holds no text from the caller or Bot Army
	Advice  string // in place of the outcome's own
	Code    string // Bot Army's error code, if it is a known one
	Certain bool   // there is evidence that Bot Army did nothing
}

// Fail returns a failure that proves nothing about what Bot Army did.
func Fail(o Outcome, detail string) *Failure { return &Failure{Outcome: o, Detail: detail} }

// OverLimit returns the failure of a call that a limit held back.
func OverLimit(detail string, wait time.Duration) *Failure {
	return &Failure{Outcome: RateLimited, Detail: detail, Advice: fmt.Sprintf("Nothing was sent. Try again in %v.", wait), Certain: true}
}

// Error is the text that the caller reads.
func (f *Failure) Error() string {
	return string(f.Outcome) + ": " + f.Detail + ". " + cmp.Or(f.Advice, f.Outcome.Advice())
}
