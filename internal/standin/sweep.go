package standin

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// defaultMoveTime is about one database write.
const defaultMoveTime = 2 * time.Millisecond

// A sweep is the tasks that one list request found past their active_until, and has yet to move.
type sweep []*storedTask

// startSweep notes the expired tasks. They are moved later, whatever has become of them by then.
func (a *Army) startSweep() {
	now := time.Now()
	var expired sweep
	for _, task := range a.tasks.listed {
		if task.Status == "active" && !task.activeUntil.IsZero() && task.activeUntil.Before(now) {
			expired = append(expired, task)
		}
	}
	if len(expired) == 0 {
		return
	}
	a.sweeps = append(a.sweeps, expired)
	select {
	case a.sweepStarted <- struct{}{}:
	default:
	}
}

// runSweeps lets the sweeps take turns, as they do at the task bot's one store.
func (a *Army) runSweeps(ctx context.Context) {
	for {
		select {
		case <-a.sweepStarted:
		case <-ctx.Done():
			return
		}
		for a.Sweeping() && sleep(ctx, a.moveTime()) {
			a.moveNext()
		}
	}
}

func (a *Army) moveTime() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return cmp.Or(a.conditions.MoveTime, defaultMoveTime)
}

func (a *Army) moveNext() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.sweeps) == 0 {
		return
	}
	next := a.sweeps[0]
	a.sweeps = a.sweeps[1:]
	i := slices.IndexFunc(next, func(t *storedTask) bool { return !a.sweepsHeld || t.activeUntil.IsZero() })
	if i < 0 {
		a.sweeps = append(a.sweeps, next)
		return
	}
	task := next[i]
	if rest := slices.Delete(next, i, i+1); len(rest) > 0 {
		a.sweeps = append(a.sweeps, rest)
	}
	if task.loaded && !a.tasks.emptied {
		if task.Status == "completed" {
			task.reopened++
		}
		task.noteMove(time.Now())
		a.tasks.setStatus(task, "inbox")
		a.tasks.emptied = a.conditions.OldTaskBot
	}
}

// Sweeping reports whether a sweep still has tasks to move.
func (a *Army) Sweeping() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.sweeps) > 0
}

// Reopened counts the completes of a task, which must exist, that a sweep has undone.
func (a *Army) Reopened(id string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tasks.byID[id].reopened
}

// HoldSweeps stands for a long queue of other tasks: no task gets its first move until release
// is called. The task bot's sweeps advance in step, so what one has moved the others still move.
func (a *Army) HoldSweeps() (release func()) {
	hold := func(held bool) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.sweepsHeld = held
	}
	hold(true)
	return sync.OnceFunc(func() { hold(false) })
}

// SweepAfter holds the sweeps until a request on the subject has been answered.
func (a *Army) SweepAfter(subject string) {
	release := a.HoldSweeps()
	a.Intercept(subject, func(request *nats.Msg, reply []byte) {
		Deliver(request, reply)
		release()
	})
}
