package ledger

import (
	"context"
	"time"

	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/outcome"
)

// record appends one of a write's receipts. Only an error for Sending needs handling:
// the journal keeps any other receipt until the disk takes it.
func (l *Ledger) record(ctx context.Context, e *entry, r receipts.Receipt) error {
	if l.options.Journal == nil {
		return nil
	}
	r.Caller = e.name.Caller
	r.Tool = e.name.Tool
	r.CorrelationID = e.name.CorrelationID
	r.Digest = e.digests[0]
	r.Aliases = e.digests[1:]
	r.Completes = e.Completes
	err := l.options.Journal.Append(ctx, r)
	if err != nil && ctx.Err() == nil {
		l.options.Monitor.Log().Error("receipt not stored", "event", r.Event, "correlation_id", r.CorrelationID, "error", err.Error())
	}
	return err
}

// recordSending stores the receipt without which a write is not sent.
func (l *Ledger) recordSending(ctx context.Context, e *entry) *outcome.Failure {
	err := l.record(ctx, e, receipts.Receipt{Event: receipts.Sending})
	if ctx.Err() != nil { // the receipt may yet reach the disk, and must not look like a lost write
		_ = l.record(ctx, e, receipts.Receipt{Event: receipts.NotDone, Reason: string(outcome.Unavailable)})
		return errJournal
	}
	if err != nil {
		return errJournal
	}
	return nil
}

// recordTold notes that a repeat is about to hear of a success that no caller has heard of.
func (l *Ledger) recordTold(ctx context.Context, e *entry) {
	e.delivery.Load().Wait()
	r := l.read(e)
	if r.State == Done && !r.heard() && ctx.Err() == nil {
		_ = l.record(ctx, e, receipts.Receipt{Event: receipts.Told, TaskID: r.TaskID})
	}
}

// replay takes up the writes from before the start. One without an outcome is unknown:
// the crash may have come just before its send, or just after.
func (l *Ledger) replay() error {
	if l.options.Journal == nil {
		return nil
	}
	window := l.options.Window
	writes, err := l.options.Journal.Recent(window, longestLife(window))
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range writes {
		if w.Outcome == receipts.NotDone || w.Partial {
			continue
		}
		r := l.newRecord(Unknown, w.CorrelationID, w.Completes, w.Time)
		if w.Outcome == receipts.Done {
			r.State = Done
			r.TaskID = w.TaskID
		}
		if !w.Told.IsZero() {
			r.Until = w.Told.Add(window)
			r.Remembered = time.Time{}
		}
		e := newEntry(outcome.Write{Caller: w.Caller, Tool: w.Tool}, r)
		e.late = true
		e.digests = append([]string{w.Digest}, w.Aliases...)
		for _, digest := range e.digests {
			l.table[digest] = e
		}
		if r.Completes != "" {
			l.table[completedPrefix+r.Completes] = e
		} else if r.State == Done {
			l.table[createdPrefix+r.TaskID] = e
		}
		if r.State == Unknown && r.live() {
			l.options.Monitor.WriteUnknown(e.name, r.Sent)
			l.working.Go(func() { l.watch(e, firstPause) })
		}
	}
	return nil
}
