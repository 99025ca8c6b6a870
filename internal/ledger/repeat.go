package ledger

import (
	"context"
	"time"
)

// repeat answers a call from the entry of the same write. It reports false if the
// call is a new write after all.
func (l *Ledger) repeat(ctx context.Context, ref writeRef, w Write, held entry) (Result, bool) {
	switch superseded, err := l.superseded(ctx, w, held); {
	case superseded:
		return Result{}, false
	case err != nil:
		// The task may be gone, so neither naming it nor sending again is safe.
		held.Outcome = Outcome{Detail: ErrStore.Error()}
	case held.State == Done && !held.Remembered.IsZero() && ctx.Err() == nil:
		held = l.tell(ctx, ref, held)
		l.awaitDelivery(ref, w, held, true)
	case held.State == Done:
		l.awaitDelivery(ref, w, held, false)
	}
	return held.result(true), true
}

// An inquiry is a repeat's attempt to settle the write that it repeats.
type inquiry struct {
	arrived  time.Time
	looks    int
	next     time.Time // when it may look again
	answered bool      // Bot Army answered its last look
}

// inquire looks for an unknown write's task if a look is due, and returns the entry as it then stands.
func (l *Ledger) inquire(ctx context.Context, q *inquiry, ref writeRef, held entry) entry {
	if now := time.Now(); now.Before(q.next) || held.Pending && now.Sub(held.Sent).Abs() < replyTime {
		return held
	}
	var taskID string
	taskID, q.answered = l.lookFor(ctx, held)
	q.looks++
	q.next = time.Now().Add(pauseBefore(q.looks))
	if taskID == "" {
		return held
	}
	return l.settle(ctx, ref, held.done(taskID))
}

// allowsResend reports whether an unknown write may be sent anew: the call came after
// its window, a look has found nothing, and it would complete no other task.
func (q *inquiry) allowsResend(w Write, held entry) bool {
	return held.State == Unknown && !before(q.arrived, held.Until) && q.answered && held.Completes == w.Completes
}

// worthWaiting reports whether a reply or another look may yet settle the write in this call.
func (q *inquiry) worthWaiting(held entry) bool {
	return held.State == Unknown && (held.Pending && held.inWindow() || !q.answered && q.looks < quickLooks)
}
