package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"aipibridge/internal/ledger"
	"aipibridge/internal/outcome"
)

// A write is a create or a complete.
type write struct {
	subject   string
	request   any
	identity  any    // two writes are the same when this is
	completes string // the task that a complete names
	// evidence returns the id of the task that the reply proves to be written, or "".
	evidence func(*reply[taskIDs]) string
}

// written is the structured result of a write.
type written struct {
	TaskID string `json:"task_id"`
	Repeat bool   `json:"repeat,omitzero"`
}

func (w written) note() string {
	if w.Repeat {
		return "\nThis is a repeat of an earlier call, and was not done a second time."
	}
	return ""
}

// write sends w unless the ledger knows it already.
func (c *call) write(ctx context.Context, w write) (written, *failure) {
	identity, err := json.Marshal(w.identity)
	if err != nil {
		panic(err)
	}
	// The send can outlive this call.
	var sentAt, answeredAt atomic.Pointer[time.Time]
	result, err := c.box.ledger.Do(ctx,
		ledger.Write{Caller: c.Grant.Name, Tool: c.Tool.Name, Arguments: identity, Completes: w.completes, CorrelationID: c.correlationID},
		c.admitWrite,
		func(ctx context.Context, _ func()) ledger.Outcome {
			sentAt.Store(new(time.Now()))
			body, failed := c.send(ctx, w.subject, w.request, true)
			answeredAt.Store(new(time.Now()))
			if failed != nil && failed.certain {
				sentAt.Store(nil)
			}
			return w.judge(body, failed)
		})
	if sent := sentAt.Load(); sent != nil {
		c.backend = cmp.Or(answeredAt.Load(), new(time.Now())).Sub(*sent)
	}
	c.repeat = result.Repeat

	if err != nil {
		return written{}, notSent(err)
	}
	switch result.State {
	case ledger.Done:
		return written{result.TaskID, result.Repeat}, nil
	case ledger.NotDone:
		return written{}, fail(result.Reason.String(), result.Detail)
	}
	return written{}, unknownOutcome(result)
}

func (c *call) admitWrite() error {
	if wait := c.Grant.Meter.TakeWrite(); wait > 0 {
		return overLimit("this caller has made too many writes (WRITE_LIMIT)", wait)
	}
	return nil
}

// judge claims success or failure only on evidence. All else is unknown.
func (w write) judge(body []byte, failed *failure) ledger.Outcome {
	var r *reply[taskIDs]
	if failed == nil {
		r, failed = readReply[taskIDs](body)
	}
	if failed == nil {
		if id := w.evidence(r); id != "" {
			return ledger.Outcome{State: ledger.Done, TaskID: id}
		}
		failed = noEvidence("proof of success")
	}
	// A refusal that names a task which the request did not name may have made it.
	if id, named := namedTask(r); failed.certain && (!named || id != "" && id == w.completes) {
		reason, _ := outcome.Parse(failed.reason)
		return ledger.Outcome{State: ledger.NotDone, Reason: reason, Detail: failed.detail}
	}
	return ledger.Outcome{State: ledger.Unknown, Reason: outcome.Unknown, Detail: failed.detail}
}

func notSent(err error) *failure {
	if limit, ok := errors.AsType[*failure](err); ok {
		return limit
	}
	// What these wrap, such as a path on the disk, is for the log alone.
	for _, known := range []error{ledger.ErrFull, ledger.ErrJournal, ledger.ErrStore, ledger.ErrClosed} {
		if errors.Is(err, known) {
			return fail(unavailable, known.Error())
		}
	}
	return fail(unavailable, "the call ended before the write was sent")
}

func unknownOutcome(result ledger.Result) *failure {
	advice := "The write may have happened: search for the task before trying again."
	if result.Repeat {
		advice = "This is a repeat, and was not sent again. " + advice
	}
	return &failure{
		reason: outcomeUnknown,
		detail: cmp.Or(result.Detail, "Bot Army has not answered"),
		advice: fmt.Sprintf("%s The same call is not sent again before %s, in %v.", advice,
			result.HeldUntil.UTC().Format(time.RFC3339), max(0, time.Until(result.HeldUntil).Round(time.Second))),
	}
}

// taskIDs are the places in which a reply can name a task.
type taskIDs struct {
	TaskID *string `json:"task_id"`
	ID     *string `json:"id"`
	Task   struct {
		ID *string `json:"id"`
	} `json:"task"`
}

// namedTask returns the one task that a reply names. The id is "" if any name is
// blank, a placeholder or at odds with another.
func namedTask(r *reply[taskIDs]) (id string, named bool) {
	for layer := range r.layers() {
		names := []*string{layer.Fields.TaskID, layer.Fields.Task.ID, layer.Fields.ID}
		if layer == r {
			names = names[:1] // an outermost "id" would be the message's own
		}
		for _, name := range names {
			if name == nil {
				continue
			}
			next := parseTaskID(*name)
			if next == "" || named && next != id {
				return "", true
			}
			id, named = next, true
		}
	}
	return id, named
}

// parseTaskID returns a UUID in lower case, or "" for anything else.
func parseTaskID(text string) string {
	id, err := uuid.Parse(text)
	if err != nil || id == uuid.Nil || id == uuid.Max || !strings.EqualFold(id.String(), text) {
		return ""
	}
	return id.String()
}
