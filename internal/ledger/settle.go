package ledger

import (
	"context"
	"time"

	"aipibridge/internal/outcome"
	"aipibridge/internal/receipts"
	"aipibridge/internal/telemetry"
)

const (
	// maxWatched bounds the unknown writes that are looked for in the background.
	// The others are still settled by a repeat.
	maxWatched = 4096
	// lastRetry is the look whose pause, under a minute, is kept while Bot Army does not answer.
	lastRetry = 6
)

// watch looks for an unknown write of this process's, from this look of the schedule
// on, until it is settled or no longer remembered.
func (l *Ledger) watch(ref writeRef, e entry, look int) {
	l.recorder.WriteUnknown(ref.named(e), e.Sent)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.open.Err() != nil: // the next start looks for it
	case len(l.watched) >= maxWatched:
		l.recorder.WriteAbandoned(ref.named(e))
	default:
		ctx, cancel := context.WithCancel(l.open)
		l.watched[e.CorrelationID] = cancel
		l.working.Go(func() { l.keepWatching(ctx, ref, e, look) })
	}
}

func (l *Ledger) keepWatching(ctx context.Context, ref writeRef, e entry, look int) {
	for e.live() {
		if !pause(ctx, min(pauseBefore(look), time.Until(e.Remembered))) {
			return
		}
		if held, _, _ := l.store.load(ctx, ref.key); held.State == Done && held.CorrelationID == e.CorrelationID {
			l.reportSettled(l.life, ref, e.done(held.TaskID), telemetry.ByReplica)
			return
		}
		taskID, answered := l.lookInTurn(ctx, e)
		if taskID != "" {
			l.settle(l.life, ref, e.done(taskID))
			return
		}
		if answered || look < lastRetry {
			look++
		}
	}
	if ctx.Err() == nil && l.unwatch(e) {
		l.recorder.WriteAbandoned(ref.named(e))
	}
}

// lookInTurn keeps the background from queueing more than one look ahead of a caller's.
func (l *Ledger) lookInTurn(ctx context.Context, e entry) (taskID string, answered bool) {
	select {
	case l.lookTurn <- struct{}{}:
		defer func() { <-l.lookTurn }()
		return l.lookFor(ctx, e)
	case <-ctx.Done():
		return "", false
	}
}

// unwatch reports whether the write was still being watched.
func (l *Ledger) unwatch(e entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	cancel, watched := l.watched[e.CorrelationID]
	if watched {
		delete(l.watched, e.CorrelationID)
		cancel()
	}
	return watched
}

// settle stores what a look has proved. If the store fails, the next look proves it again.
func (l *Ledger) settle(ctx context.Context, ref writeRef, e entry) entry {
	l.reportSettled(ctx, ref, e, telemetry.ByLook)
	if l.markDone(ctx, ref, e) == nil {
		_, _ = l.update(ctx, ref.key, func(held entry) (entry, bool) {
			return held.done(e.TaskID), held.live() && held.State == Unknown && held.CorrelationID == e.CorrelationID
		})
	}
	return e
}

// reportSettled leaves the receipt and the log line to the process that sent the write.
func (l *Ledger) reportSettled(ctx context.Context, ref writeRef, e entry, by telemetry.Evidence) {
	if l.unwatch(e) {
		l.recorder.WriteSettled(ref.named(e), outcome.OK, by)
		_ = l.record(ctx, ref, receipts.Done, e)
	}
}
