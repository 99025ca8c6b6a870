package ledger

import (
	"context"
	"time"

	"aipibridge/internal/outcome"
)

// repeats reports whether a call is answered by the earlier write with the same
// arguments. It is not if that write did not happen, or if the words now mean a new one.
func (l *Ledger) repeats(ctx context.Context, w Write, earlier slot) (bool, *outcome.Failure) {
	// A complete goes on to another task only if that was made after the first was sent.
	otherTask := w.Target.ID != earlier.record.Completes
	if otherTask && w.Target.Created.After(earlier.record.Sent) {
		return false, nil
	}
	if otherTask && w.Target.ID != "" {
		// Bot Army's times are whole seconds, so the ledger's own create decides a tie.
		creation, failed := l.find(ctx, w, l.key(createdPrefix+w.Target.ID))
		if failed != nil || creation.record.Sent.After(earlier.record.Sent) {
			return false, failed
		}
	}
	afterWindow := !earlier.record.inWindow()
	if !l.stands(ctx, w, earlier) {
		return false, nil
	}
	r := l.read(earlier.entry)
	if r.State != Done || r.Completes != "" {
		return true, nil
	}

	// A create is new once its task is, or may be, no longer open.
	completion, failed := l.find(ctx, w, l.key(completedPrefix+r.TaskID))
	if failed != nil && earlier.record.State != Done {
		return true, nil // this call has only just seen it succeed
	}
	if failed != nil || completion.record.live() {
		return false, failed
	}
	gone := afterWindow && l.options.Tasks.Gone(ctx, r.TaskID)
	return !gone, nil
}

// stands waits for an earlier write's outcome, and reports whether that still answers the
// call. It does not if the write failed, was undone, or has left no trace after its window.
func (l *Ledger) stands(ctx context.Context, w Write, earlier slot) bool {
	if earlier.record.State == Unknown && w.Target.undoes(earlier.record) {
		return false
	}
	afterWindow := !earlier.record.inWindow()
	if earlier.entry.remote {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go l.follow(ctx, earlier.entry)
	}
	searched := l.await(ctx, earlier.entry)

	r := l.read(earlier.entry)
	switch {
	case r.State == NotDone:
		return false
	case r.Completes != w.Target.ID:
		return true
	case r.State == Done:
		reopened := w.Target.SeenOpen.After(r.Settled)
		return !reopened
	}
	noTrace := searched || !w.Target.SeenOpen.IsZero()
	sendAnew := r.State == Unknown && afterWindow && noTrace
	return !sendAnew
}

// undoes reports whether the task shows that a complete of it was carried out, and then undone.
func (t Target) undoes(r record) bool {
	return t.ID == r.Completes && t.SeenOpen.After(r.Sent) && !t.Completed.Before(r.Sent.Truncate(time.Second))
}
