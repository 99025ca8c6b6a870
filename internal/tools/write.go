package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/ledger"
	"aipibridge/internal/outcome"
)

// A write is a create or a complete.
type write struct {
	identity  any    // two writes are the same when this is
	completes string // the task that a complete names
	// cannot says why it cannot be sent. It may still be the repeat of one that could.
	cannot *outcome.Failure
	send   func(ctx context.Context, army *botarmy.Requester, doubt func()) (botarmy.Written, *outcome.Failure)
}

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

// The details of a write whose reply showed the task. A look or a restart gives neither.
const (
	dueDateStored = "with its due date"
	noDueDate     = "without a due date"
)

// write sends w unless the ledger knows it already.
func (c *call) write(ctx context.Context, w write) (ledger.Result, *outcome.Failure) {
	// The send can outlive the call, so it shares only these with it.
	var sentAt, answeredAt atomic.Pointer[time.Time]
	var refusal atomic.Pointer[outcome.Failure]
	army, meter, admitted := c.army, c.Grant.Meter, false

	admit := func() error {
		if w.cannot != nil {
			return w.cannot
		}
		if wait := meter.TakeWrite(); wait > 0 {
			return outcome.OverLimit("this caller has made too many writes (WRITE_LIMIT)", wait)
		}
		admitted = true
		return nil
	}
	send := func(ctx context.Context, doubt func()) ledger.Outcome {
		sentAt.Store(new(time.Now()))
		proof, failed := w.send(ctx, &army, doubt)
		answeredAt.Store(new(time.Now()))
		switch {
		case failed == nil && proof.HasDueDate:
			return ledger.Outcome{State: ledger.Done, TaskID: proof.TaskID, Detail: dueDateStored}
		case failed == nil && proof.ShowsTask:
			return ledger.Outcome{State: ledger.Done, TaskID: proof.TaskID, Detail: noDueDate}
		case failed == nil:
			return ledger.Outcome{State: ledger.Done, TaskID: proof.TaskID}
		case !failed.Certain:
			return ledger.Outcome{State: ledger.Unknown, Reason: outcome.Unknown, Detail: failed.Detail}
		case failed.Outcome != outcome.Rejected && failed.Outcome != outcome.NotFound: // it reached no bot
			meter.ReturnWrite()
			sentAt.Store(nil)
		}
		refusal.Store(failed)
		return ledger.Outcome{State: ledger.NotDone, Reason: failed.Outcome, Detail: failed.Detail}
	}
	result, err := c.box.ledger.Do(ctx, ledger.Write{
		Caller: c.Grant.Name, Tool: c.Tool.Name, Arguments: encode(w.identity), Completes: w.completes, CorrelationID: army.CorrelationID,
		OnDelivery: c.Output.OnDelivery,
	}, admit, send)
	if sent := sentAt.Load(); sent != nil {
		c.army.Waited += cmp.Or(answeredAt.Load(), new(time.Now())).Sub(*sent)
	}
	c.repeat = result.Repeat

	switch {
	case err != nil:
		if admitted {
			meter.ReturnWrite()
		}
		return result, notSent(err)
	case result.State == ledger.Done:
		c.box.jobs.noteWrite(c.Grant.Name)
		return result, nil
	case result.State == ledger.NotDone:
		return result, cmp.Or(refusal.Load(), outcome.Fail(result.Reason, result.Detail))
	case result.Repeat:
		c.repeatOf = result.CorrelationID
	}
	return result, unknownOutcome(result)
}

// notSent gives the ledger's own words. What they wrap, such as a path, is for the log alone.
func notSent(err error) *outcome.Failure {
	if failed, ok := errors.AsType[*outcome.Failure](err); ok {
		return failed
	}
	for _, noLedger := range []error{ledger.ErrSplit, ledger.ErrStore} {
		if errors.Is(err, noLedger) { // so nothing is known of an earlier call
			return &outcome.Failure{Outcome: outcome.Unavailable, Detail: noLedger.Error(), Advice: "This call sent nothing. It is safe to try again."}
		}
	}
	for _, known := range []error{ledger.ErrFull, ledger.ErrJournal, ledger.ErrClosed} {
		if errors.Is(err, known) {
			return outcome.Fail(outcome.Unavailable, known.Error())
		}
	}
	return outcome.Fail(outcome.Unavailable, "the call ended before the write was sent")
}

func unknownOutcome(result ledger.Result) *outcome.Failure {
	advice := outcome.Unknown.Advice() + " To find out, repeat the same call"
	if result.Repeat {
		advice = "This is a repeat, and was not sent again. " + advice + " later"
	}
	if held := time.Until(result.HeldUntil).Round(time.Second); held > 0 {
		advice += fmt.Sprintf(": it is not sent again before %s, in %v", result.HeldUntil.UTC().Format(time.RFC3339), held)
	}
	return &outcome.Failure{Outcome: outcome.Unknown, Detail: cmp.Or(result.Detail, "Bot Army has not answered"), Advice: advice + "."}
}
