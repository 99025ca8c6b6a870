package botarmy

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

// Each list request makes the task bot start a sweep in the background. The sweep notes
// the active tasks whose active_until has passed, and then moves each to the inbox
// without looking at it again. So it reopens a task that is completed meanwhile.
//
// The move clears active_until. Sweeps overlap, and each moves the task again, so all
// are taken to have passed once the task has been moved and has then stayed as it is.
const (
	// sweepTime is how long a sweep is taken to run at most.
	sweepTime = 30 * time.Second
	// quietTime is counted from updated_at, which is rounded down to a whole second.
	quietTime = 2500 * time.Millisecond
	// sweepPause is the time between readings while tasks await their move. Hundreds of
	// overlapping sweeps would move a task at longer intervals than quietTime.
	sweepPause = 300 * time.Millisecond

	longestWait = 3 * time.Second // for a sweep to go first
	rereadPause = 200 * time.Millisecond
	replyTime   = time.Second // after this a watch goes on, so that one lost reply does not use up the call
	mostResends = 3
)

// MayMove reports whether a sweep could still move the task after it was read. Any
// program can have started one, so only the task itself tells.
func (t *Task) MayMove() bool { return t.awaitsMove() || t.movedWithin(quietTime) }

func (t *Task) awaitsMove() bool {
	wasActive := t.Status == "active" || t.completedWithin(sweepTime)
	if !wasActive {
		return false
	}
	until := t.activeUntil()
	return !until.IsZero() && until.Before(t.ReadAt)
}

// UnseenTask returns the task with an id that FindByID did not find. If Bot Army may have
// it all the same, and the bridge may have started a sweep, its complete will be checked.
func (c *Client) UnseenTask(id string, found Finding, failed *outcome.Failure) Task {
	mayExist := found.SearchFailed && found.Gap != ""
	listedLately := c.Replicated || time.Since(time.Unix(c.listed.Load(), 0)) < sweepTime
	listUnanswered := failed != nil && !failed.Certain
	maySweep := listedLately || listUnanswered
	return Task{ID: id, unseen: mayExist && maySweep}
}

// LetSweepPass waits for the sweeps that are about to move a task, which spares most
// completes from being undone. It takes at most this long, and returns the task as last read.
func (r *Requester) LetSweepPass(ctx context.Context, task Task, limit time.Duration) Task {
	ctx, cancel := context.WithTimeout(ctx, min(limit, longestWait))
	defer cancel()
	// Only a sweep that has noted the task shows when it passes, and a search starts none.
	if task.Open() && task.awaitsMove() && !task.inList {
		_, _ = r.fetchPage(ctx, SubjectTaskList, pageRequest{Limit: 1})
	}
	return r.awaitQuiet(ctx, task)
}

// Complete sends a complete, and returns once it holds. It sends it again only if a
// sweep may have undone it, and the task is then seen open. See write.
func (r *Requester) Complete(ctx context.Context, task Task, onStandby func()) (taskID string, failed *outcome.Failure) {
	// If the replicas' ledger was slow, the sweeps may have passed meanwhile.
	if task.MayMove() && time.Since(task.ReadAt) > longestWait {
		task = r.LetSweepPass(ctx, task, replyTime)
	}
	atRisk := func() bool { return task.unseen || task.awaitsMove() || task.movedWithin(sweepTime) }
	send := func() *outcome.Failure {
		ctx := ctx
		if atRisk() {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, replyTime)
			defer cancel()
		}
		_, failed := r.write(ctx, SubjectTaskComplete, completeRequest{task.ID}, task.ID, onStandby)
		return failed
	}
	failed = send()
	switch {
	case failed != nil && failed.Certain:
	case atRisk():
		failed = r.watch(ctx, task, failed == nil, send)
	case failed != nil && task.Status == "inbox":
		natsclient.Sleep(ctx, quietTime) // only then can a lookup take such a task for proof
	}
	return task.ID, failed
}

// watch follows a task whose complete was sent, and perhaps confirmed, until that is seen to hold.
func (r *Requester) watch(ctx context.Context, task Task, confirmed bool, send func() *outcome.Failure) *outcome.Failure {
	ctx, cancel := context.WithTimeout(ctx, sweepTime)
	defer cancel()
	if task.unseen {
		task = r.reread(ctx, task)
	}
	for resends := 0; ; resends++ {
		task = r.reread(ctx, r.awaitQuiet(ctx, task))
		// An older task bot returns no completed task, but it would a reopened one.
		gone := confirmed && task.Status == ""
		holds := task.Completed() || gone
		switch {
		case ctx.Err() == nil && holds:
			return nil
		case ctx.Err() != nil, !task.SeenOpen(), resends == mostResends:
			// Whatever became of a later complete, the first may have been carried out.
			return outcome.Fail(outcome.Timeout, "the task was not seen to stay completed while Bot Army moved it to the inbox")
		}
		confirmed = send() == nil
		natsclient.Sleep(ctx, rereadPause)
	}
}

// awaitQuiet reads the task again until no sweep can move it, or ctx ends.
func (r *Requester) awaitQuiet(ctx context.Context, task Task) Task {
	for task.MayMove() {
		untilQuiet := time.Until(parseTime(task.updatedAt).Add(quietTime))
		if !natsclient.Sleep(ctx, max(rereadPause, untilQuiet)) {
			break
		}
		task = r.reread(ctx, task)
	}
	return task
}

// reread asks for the task until Bot Army answers. If ctx ends first, the
// task is as it was. One that Bot Army does not return has no status.
func (r *Requester) reread(ctx context.Context, task Task) Task {
	for timeout := replyTime; ; timeout *= 2 {
		attempt, cancel := context.WithTimeout(ctx, timeout)
		found, answered := r.searchFor(attempt, task.ID, hasID(task.ID))
		cancel()
		// Until its move, a list would start another sweep of the task, and could not show that one is still to come.
		if !answered && task.Status == "inbox" {
			if task.MayMove() { // nor does it show when a task left it
				natsclient.Sleep(ctx, quietTime)
			}
			found, answered = r.listFor(ctx, hasID(task.ID))
		}
		switch {
		case found != nil:
			found.ID = task.ID
			return *found
		case answered:
			return Task{ID: task.ID}
		case !natsclient.Sleep(ctx, rereadPause):
			return task
		}
	}
}

// movedWithin reports whether a sweep may have moved the task that shortly before it was read.
// A completed task does not show when it was moved, so its complete counts as the move.
func (t *Task) movedWithin(d time.Duration) bool {
	inInbox := t.Status == "inbox" && t.ReadAt.Sub(parseTime(t.updatedAt)) < d
	changed := inInbox || t.completedWithin(d)
	return changed && t.activeUntil().IsZero()
}

func (t *Task) completedWithin(d time.Duration) bool {
	return t.Completed() && t.ReadAt.Sub(t.LastCompleted()) < d
}

// activeUntil returns zero for a task that has none. Its source_metadata can be any JSON.
func (t *Task) activeUntil() time.Time {
	var metadata struct {
		ActiveUntil string `json:"active_until"`
	}
	_ = json.Unmarshal([]byte(t.sourceMetadata), &metadata, lenientText)
	return parseTime(metadata.ActiveUntil)
}
