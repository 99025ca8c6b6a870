package botarmy

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/outcome"
)

// Each list request makes the task bot start a sweep in the background. The sweep notes
// the active tasks whose active_until has passed, and then moves each to the inbox
// without looking at it again. So it reopens a task that is completed meanwhile.
// The move clears active_until, which shows that a sweep has reached the task.
const (
	// sweepTime is how long a sweep is taken to run at most.
	sweepTime = 30 * time.Second
	// overlapTime is how long after one sweep has moved a task another may move it again.
	// They follow each other closely, but updated_at has only whole seconds.
	overlapTime = 3 * time.Second

	sweepPause       = 200 * time.Millisecond // before each look at the task
	looksBeforeWrite = 5
	mostResends      = 3
)

// AwaitSweep gives the sweeps that are about to move the task a second to do so, which
// spares most such completes from being undone. It updates the task.
func (r *Requester) AwaitSweep(ctx context.Context, task *Task) {
	waiting := r.Client.sweepMayReach(task)
	for looks := 0; waiting && looks < looksBeforeWrite; looks++ {
		// Once it has moved, one more pause lets the overlapping sweeps pass.
		waiting = r.Client.awaitsMove(task)
		if seen, _ := r.lookAgain(ctx, task.ID); seen != nil {
			task.Status = seen.Status
			task.sourceMetadata = seen.sourceMetadata
			task.updatedAt = seen.updatedAt
		}
	}
}

// StaysCompleted reports whether the task is completed, and no sweep is still to reopen it.
func (c *Client) StaysCompleted(t *Task) bool {
	// Only a sweep that began before the complete can have noted the task.
	mayBeReopened := c.awaitsMove(t) && isWithin(t.CompletedAt, sweepTime)
	return t.Completed() && !mayBeReopened
}

// sweepMayReach reports whether a complete of the task has to be checked.
func (c *Client) sweepMayReach(t *Task) bool {
	justMoved := t.Status == "inbox" && isWithin(t.updatedAt, overlapTime) && !c.recentList().IsZero()
	return justMoved || c.awaitsMove(t)
}

// awaitsMove reports whether the task's active_until had passed at a recent list request.
func (c *Client) awaitsMove(t *Task) bool {
	until := t.activeUntil()
	swept := t.Status == "active" || t.Completed()
	return swept && !until.IsZero() && until.Before(c.recentList())
}

// recentList returns the time of the last list request, or zero if its sweep has ended.
func (c *Client) recentList() time.Time {
	if last := c.lastList.Load(); last != nil && time.Since(*last) < sweepTime {
		return *last
	}
	return time.Time{}
}

// outlastSweep watches a task whose complete Bot Army has confirmed, and returns nil once
// that is seen to hold. Its failures are never certain, as the first complete was carried out.
func (r *Requester) outlastSweep(ctx context.Context, id string, resend func() (Written, *outcome.Failure)) *outcome.Failure {
	ctx, cancel := context.WithTimeout(ctx, sweepTime)
	defer cancel()
	for resends := 0; ctx.Err() == nil; {
		task, answered := r.lookAgain(ctx, id)
		switch {
		case !answered:
		case task == nil: // an older task bot returns no completed task, but it would return a reopened one
			return nil
		case !task.Open():
			if resends > 0 || !r.Client.awaitsMove(task) {
				return nil
			}
		case resends == mostResends:
			return outcome.Fail(outcome.Unavailable, "Bot Army keeps reopening the task")
		default:
			resends++
			if _, failed := resend(); failed != nil {
				return outcome.Fail(outcome.Unavailable, "Bot Army reopened the task, and did not confirm a second complete")
			}
		}
	}
	return outcome.Fail(outcome.Timeout, "Bot Army completed the task, but may have reopened it")
}

// lookAgain pauses, and then searches for the task. A search starts no sweep.
func (r *Requester) lookAgain(ctx context.Context, id string) (task *Task, answered bool) {
	select {
	case <-time.After(sweepPause):
	case <-ctx.Done():
		return nil, false
	}
	p, failed := r.fetchPage(ctx, SubjectTaskSearch, pageRequest{Query: id, Limit: largestPage})
	if failed != nil {
		return nil, false
	}
	for i := range p.tasks {
		if ParseTaskID(p.tasks[i].ID) == id {
			return &p.tasks[i], true
		}
	}
	// A bare reply may come from titles alone.
	return nil, !p.bare && p.last
}

// activeUntil returns zero for a task that has none. Its source_metadata can be any JSON.
func (t *Task) activeUntil() time.Time {
	var metadata struct {
		ActiveUntil string `json:"active_until"`
	}
	_ = json.Unmarshal([]byte(t.sourceMetadata), &metadata, lenientText)
	return parseTime(metadata.ActiveUntil)
}

// parseTime reads Bot Army's times, which are in UTC if they name no zone. It returns zero for anything else.
func parseTime(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, _ = time.Parse(time.RFC3339, text+"Z")
	}
	return t
}

func isWithin(timestamp string, age time.Duration) bool {
	return time.Since(parseTime(timestamp)) < age
}
