package standin

import (
	"cmp"
	"context"
	"sync"
	"time"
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
	if a.sweepsHeld || len(a.sweeps) == 0 {
		return
	}
	task, rest := a.sweeps[0][0], a.sweeps[0][1:]
	a.sweeps = a.sweeps[1:]
	if len(rest) > 0 {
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

// HoldSweeps lets sweeps note their tasks, but move none until release is called.
func (a *Army) HoldSweeps() (release func()) {
	hold := func(held bool) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.sweepsHeld = held
	}
	hold(true)
	return sync.OnceFunc(func() { hold(false) })
}
