package ledger

import (
	"context"
	"slices"

	"aipibridge/internal/outcome"
	"aipibridge/internal/receipts"
	"aipibridge/internal/telemetry"
)

// writeRef is a write's identity as the store and the journal know it, without its text.
type writeRef struct {
	key                  key
	digest, caller, tool string
}

func (l *Ledger) refOf(w Write) writeRef {
	identity := w.identity()
	ref := writeRef{key: l.store.key(identity), caller: w.Caller, tool: w.Tool}
	if _, alone := l.store.(*memory); alone {
		ref.digest = string(ref.key)
	} else if l.journal != nil {
		ref.digest = l.journal.Digest(identity)
	}
	return ref
}

func (ref writeRef) named(e entry) telemetry.Write {
	return telemetry.Write{Caller: ref.caller, Tool: ref.tool, CorrelationID: e.CorrelationID}
}

var events = map[State]receipts.Event{Unknown: receipts.Unknown, Done: receipts.Done, NotDone: receipts.NotDone}

func (l *Ledger) record(ctx context.Context, ref writeRef, event receipts.Event, e entry) error {
	if l.journal == nil {
		return nil
	}
	err := l.journal.Append(ctx, receipts.Receipt{
		Event:         event,
		Caller:        ref.caller,
		Tool:          ref.tool,
		Digest:        ref.digest,
		CorrelationID: e.CorrelationID,
		Completes:     e.Completes,
		TaskID:        e.TaskID,
		Reason:        e.storedReason(),
		Late:          event == receipts.Done && !e.Remembered.IsZero(),
	})
	if err != nil && ctx.Err() == nil {
		l.recorder.Log().Error("receipt not stored", "event", event, "correlation_id", e.CorrelationID, "error", err.Error())
	}
	return err
}

// storedReason is the reason's word in receipts and in the bucket.
func (o Outcome) storedReason() string {
	if o.Reason == outcome.InternalError {
		return ""
	}
	return o.Reason.String()
}

func (o Outcome) settledAs() outcome.Outcome {
	if o.State == Done {
		return outcome.OK
	}
	return o.Reason
}

// replay takes up the writes from before the start. One without an outcome is
// unknown: the crash may have come just before its send, or just after.
func (l *Ledger) replay() error {
	if l.journal == nil {
		return nil
	}
	writes, err := l.journal.Recent(l.window, horizon(l.window))
	writes = slices.DeleteFunc(writes, func(w receipts.Write) bool { return w.Outcome == receipts.NotDone || w.Partial })
	if m, alone := l.store.(*memory); alone {
		for _, w := range writes {
			e := l.entryOf(w)
			m.restore(key(w.Digest), e)
			if e.Completes != "" {
				m.restore(l.completedKey(e.Completes), l.markOf(e))
			} else if e.State == Done {
				m.restore(l.createdKey(w.Caller, e.TaskID), l.markOf(e))
			}
		}
	}
	// A digest is no key in the bucket, so a replica leaves those entries to the repeats' looks.
	for _, w := range slices.Backward(writes) {
		if e := l.entryOf(w); e.State == Unknown && e.live() {
			l.watch(writeRef{key(w.Digest), w.Digest, w.Caller, w.Tool}, e, 0)
		}
	}
	return err
}

func (l *Ledger) entryOf(w receipts.Write) entry {
	e := l.newEntry(w.CorrelationID, w.Completes, w.Time)
	if w.Outcome == receipts.Done {
		e = e.done(w.TaskID)
	}
	if !w.Told.IsZero() {
		e = l.told(e, w.Told)
	}
	return e
}
