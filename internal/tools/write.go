package tools

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/ledger"
	"aipibridge/internal/outcome"
)

// A write is a create or a complete.
type write struct {
	identity any           // two writes are the same when this is
	aliases  [][]byte      // of a complete by title
	target   ledger.Target // of a complete
	// send is nil for a write that can only be a repeat, such as a complete without an open task.
	send func(ctx context.Context, army *botarmy.Requester, onStandby func()) (string, *outcome.Failure)
}

// errNoRepeat is the failure of a write that has no send. Its tool gives the cause in its place.
var errNoRepeat = outcome.Fail(outcome.NotFound, "this repeats no earlier write")

// written is the structured result of a write.
type written struct {
	TaskID           string `json:"task_id"`
	Title            string `json:"title,omitempty"`
	Due              string `json:"due,omitempty"`
	Repeat           bool   `json:"repeat,omitzero"`
	AlreadyCompleted bool   `json:"already_completed,omitzero"`
}

func (w written) note() string {
	if w.Repeat {
		return "\nThis is a repeat of an earlier call, and was not done a second time."
	}
	return ""
}

// write sends w unless the ledger knows it already.
func (c *call) write(ctx context.Context, w write) (ledger.Result, *outcome.Failure) {
	counted := false // against WRITE_LIMIT
	admit := func() *outcome.Failure {
		if w.send == nil {
			return errNoRepeat
		}
		if !counted {
			if wait := c.Grant.Meter.TakeWrite(); wait > 0 {
				return outcome.OverLimit("this caller has made too many writes (WRITE_LIMIT)", wait)
			}
		}
		counted = true
		return nil
	}

	army := c.army // a copy, since the send can outlive the call
	send := func(ctx context.Context, onStandby func()) (string, *outcome.Failure) {
		return w.send(ctx, &army, onStandby)
	}

	result := c.box.ledger.Do(ctx, ledger.Write{
		Write:     outcome.Write{Caller: c.Grant.Name, Tool: c.Tool.Name, CorrelationID: c.army.CorrelationID},
		Arguments: encode(w.identity), Aliases: w.aliases, Target: w.target,
		Admit: admit, Send: send, Delivery: c.newDelivery(),
	})
	c.reply.Repeat = result.Repeat

	neverArrived := result.State == ledger.NotDone && result.Failure.Outcome != outcome.Rejected
	reachedNoBot := result.CorrelationID != c.army.CorrelationID || neverArrived
	if !reachedNoBot {
		c.army.Waited += result.Waited
	} else if counted {
		c.Grant.Meter.ReturnWrite()
	}

	switch {
	case result.State == ledger.Done:
		c.box.jobs.noteWrite(c.Grant.Name)
		return result, nil
	case result.State == ledger.NotDone:
		return result, result.Failure
	case result.Repeat:
		c.reply.RepeatOf = result.CorrelationID
	}
	return result, unknownOutcome(result)
}

func unknownOutcome(result ledger.Result) *outcome.Failure {
	advice := outcome.Unknown.Advice() + " To find out, repeat the same call"
	if result.Repeat {
		advice = "This is a repeat, and was not sent again. " + advice + " later"
	}
	if held := time.Until(result.HeldUntil).Round(time.Second); held > 0 {
		advice += fmt.Sprintf(": it is not sent again before %s, in %v", result.HeldUntil.UTC().Format(time.RFC3339), held)
	}
	cause := cmp.Or(result.Failure, &outcome.Failure{Detail: "nothing has confirmed it yet"})
	return &outcome.Failure{Outcome: outcome.Unknown, Detail: cause.Detail, Code: cause.Code, Advice: advice + "."}
}
