package botarmy

import (
	"cmp"
	"context"
	"sync"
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
	// Sweeps overlap, and each moves the task again. They take turns at one database,
	// so the more there are, the further apart they reach it.
	settlePerSweep = 20 * time.Millisecond
	mostSweeps     = 100

	sweepPause  = 200 * time.Millisecond // the least time before the task is read again
	longestWait = 2 * time.Second        // for a sweep to go first
	mostResends = 3
)

// sweeps remembers when the list was last asked for.
type sweeps struct {
	mu    sync.Mutex
	began []time.Time
}

func (s *sweeps) begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.began = append(s.began[max(0, len(s.began)-mostSweeps):], time.Now())
}

// running returns when the last sweep began, or zero if all have ended, and how long
// a task that they have reached must stay as it is before all are taken to have passed.
func (s *sweeps) running() (last time.Time, settleTime time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	settleTime = sweepPause
	for _, began := range s.began {
		if time.Since(began) < sweepTime {
			last = began
			settleTime += settlePerSweep
		}
	}
	return last, settleTime
}

// settle pauses until the sweeps that have reached a task are taken to have passed it.
func (s *sweeps) settle(ctx context.Context) {
	_, settleTime := s.running()
	pause(ctx, settleTime)
}

// awaitsMove reports whether the task's active_until had passed when a running sweep began.
func (s *sweeps) awaitsMove(t *Task) bool {
	last, _ := s.running()
	return t.expiredAt(last)
}

// mayMoveAgain reports whether the task may have been moved, and then completed too
// lately for the overlapping sweeps to have passed. Timestamps have whole seconds.
func (s *sweeps) mayMoveAgain(t *Task) bool {
	last, settleTime := s.running()
	return !last.IsZero() && t.activeUntil().IsZero() && time.Since(t.LastCompleted()) < settleTime+time.Second
}

// countedSince returns when the oldest sweep that is remembered began.
func (s *sweeps) countedSince() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.began) == 0 {
		return time.Now()
	}
	return s.began[0]
}

// justMoved reports whether sweeps, whoever began them, may still be moving the task.
func (t *Task) justMoved() bool {
	return t.Status == "inbox" && t.activeUntil().IsZero() && time.Since(parseTime(t.updatedAt)) < sweepTime
}

// StaysCompleted reports whether the task is completed, and no sweep is still to reopen it.
func (c *Client) StaysCompleted(t *Task) bool {
	// Only a sweep that began before the complete can have noted the task.
	pending := c.sweeps.awaitsMove(t) && time.Since(t.LastCompleted()) < sweepTime
	return t.Completed() && !pending && !c.sweeps.mayMoveAgain(t)
}

// AwaitSweep gives the sweeps that are about to move the task a part of the call's time
// to do so, which spares most such completes from being undone. It marks the task for Complete.
func (r *Requester) AwaitSweep(ctx context.Context, task *Task) {
	sweeps := &r.Client.sweeps
	if r.Client.Replicated && task.expiredAt(time.Now()) && !sweeps.awaitsMove(task) {
		// Another replica may have begun a sweep. Only one of our own is sure to show when it has passed.
		_, _ = r.fetchPage(ctx, SubjectTaskList, pageRequest{Limit: 1})
	}
	task.inSweep = task.justMoved() || sweeps.awaitsMove(task)
	if !task.inSweep {
		return
	}
	deadline, _ := ctx.Deadline()
	wait, cancel := context.WithTimeout(ctx, min(time.Until(deadline)/3, longestWait))
	defer cancel()
	seen := task
	for wait.Err() == nil && sweeps.awaitsMove(seen) {
		pause(wait, sweepPause)
		now, _ := r.searchByID(ctx, task.ID)
		seen = cmp.Or(now, seen)
	}
	sweeps.settle(wait)
	// A move from before any that this bridge began was made by an unknown number of sweeps.
	if moved := parseTime(task.updatedAt).Add(time.Second); moved.Before(sweeps.countedSince()) {
		pause(wait, time.Until(moved.Add(mostSweeps*settlePerSweep)))
	}
	if !sweeps.awaitsMove(seen) {
		task.movedBy = time.Now()
	}
}

// outlastSweep watches a task whose complete was sent, and perhaps confirmed, until that
// is seen to hold. It sends the complete again whenever the task is seen open.
func (r *Requester) outlastSweep(ctx context.Context, target Task, confirmed bool, send func() *outcome.Failure) *outcome.Failure {
	ctx, cancel := context.WithTimeout(ctx, sweepTime)
	defer cancel()
	// A wait between the move and the send, as for the replicas' bucket, counts towards the first pause.
	quietSince := cmp.Or(target.movedBy, time.Now())
	for resends := 0; ctx.Err() == nil; quietSince = time.Now() {
		// Each undone complete shows that the sweeps lie further apart than was thought.
		_, settleTime := r.Client.sweeps.running()
		pause(ctx, time.Until(quietSince.Add(settleTime<<resends)))
		task, answered := r.searchByID(ctx, target.ID)
		switch {
		case !answered:
		case task == nil && confirmed: // an older task bot returns no completed task, but it would a reopened one
			return nil
		case task != nil && task.Completed():
			if resends > 0 || !r.Client.sweeps.awaitsMove(task) {
				return nil
			}
		case task != nil && task.Open() && resends < mostResends:
			resends++
			confirmed = send() == nil
		default:
			cancel()
		}
	}
	// Whatever became of a later complete, the first may have been carried out.
	return outcome.Fail(outcome.Timeout, "the task was not seen to stay completed while Bot Army moved it to the inbox")
}

// searchByID starts no sweep.
func (r *Requester) searchByID(ctx context.Context, id string) (task *Task, answered bool) {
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

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// expiredAt reports whether a sweep that began at that time would note the task, had it not been completed.
func (t *Task) expiredAt(when time.Time) bool {
	until := t.activeUntil()
	wasActive := t.Status == "active" || t.Completed()
	return wasActive && !until.IsZero() && until.Before(when)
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
