package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"aipibridge/internal/outcome"
)

// A task can have two marks: that a write may have completed it, and that a caller
// created it. Together they tell a repeat from the same words said of another task.

func (l *Ledger) completedKey(taskID string) key {
	return l.store.key([]byte("completed " + strings.ToLower(taskID)))
}

func (l *Ledger) createdKey(caller, taskID string) key {
	return l.store.key(fmt.Appendf(nil, "created %q %s", caller, strings.ToLower(taskID)))
}

// markOf is the mark that a write leaves. It outlives every write that came before it.
func (l *Ledger) markOf(e entry) entry {
	return entry{
		Outcome: Outcome{State: e.State}, Mark: true,
		Sent: e.Sent, Until: e.Sent.Add(l.window), Remembered: e.Sent.Add(horizon(l.window)),
	}
}

// superseded reports whether a call is a new write although its entry is live: a create
// whose task may have been completed, or a complete whose words now fit a task that
// the same caller has created since.
func (l *Ledger) superseded(ctx context.Context, w Write, held entry) (bool, error) {
	switch {
	case w.Completes == "" && held.Completes == "" && held.State == Done:
		completed, _, err := l.store.load(ctx, l.completedKey(held.TaskID))
		return completed.live(), err
	case w.Completes != "" && held.Completes != "" && w.Completes != held.Completes:
		created, _, err := l.store.load(ctx, l.createdKey(w.Caller, w.Completes))
		return created.live() && created.Sent.After(held.Sent), err
	}
	return false, nil
}

// markDone leaves the mark of a write that has happened.
func (l *Ledger) markDone(ctx context.Context, ref writeRef, e entry) error {
	if e.Completes != "" {
		_, err := l.update(ctx, l.completedKey(e.Completes), func(held entry) (entry, bool) {
			return l.markOf(e), held.State != Done || held.Sent.Before(e.Sent)
		})
		return err
	}
	if _, err := l.store.swap(ctx, l.createdKey(ref.caller, e.TaskID), l.markOf(e), 0); !errors.Is(err, errConflict) {
		return err
	}
	return nil // it has been marked already
}

// claimTask returns the right to complete a task. While another write has that right,
// this one takes that write's outcome instead of being sent.
func (l *Ledger) claimTask(ctx context.Context, e entry) (*claim, Outcome) {
	k, waited := l.completedKey(e.Completes), false
	for wait := firstPoll; ; wait = min(2*wait, longestPoll) {
		held, at, err := l.store.load(ctx, k)
		switch taken := held.inWindow(); {
		case err != nil:
		case taken && held.Pending:
			waited = true
		case taken && held.State == Unknown:
			return nil, Outcome{Reason: outcome.Unknown, Detail: "Bot Army has not confirmed an earlier call to complete this task"}
		// One that was done before this call came may have been reopened, so it takes proof.
		case taken && (waited || l.proven(ctx, e)):
			return nil, Outcome{State: Done, TaskID: e.Completes}
		default:
			c := &claim{l.markOf(e), k, at, held}
			if err = l.take(ctx, c); err == nil {
				return c, Outcome{}
			}
		}
		if err != nil && !waited && !errors.Is(err, errConflict) {
			return nil, Outcome{State: NotDone, Reason: outcome.Unavailable, Detail: ErrStore.Error()}
		}
		if !pause(ctx, wait) {
			return nil, Outcome{}
		}
	}
}

func (l *Ledger) proven(ctx context.Context, e entry) bool {
	taskID, _ := l.lookFor(ctx, e)
	return taskID != ""
}
