package botarmy

import (
	"cmp"
	"context"
	"slices"
)

// lookupDepth is how many tasks of the list a lookup reads at most.
const lookupDepth = 500

// Lookup searches for proof of a write: the task whose Ref line has the correlation id,
// or the task that it completes, completed. It returns that task's id, or "", which
// proves nothing, and whether Bot Army really searched.
func (c *Client) Lookup(ctx context.Context, correlationID, completes string) (taskID string, answered bool) {
	subject := SubjectTaskCreate
	proves := func(t Task) bool { return t.ref.String() == correlationID }
	if completes != "" {
		subject = SubjectTaskComplete
		proves = func(t Task) bool { return ParseTaskID(t.ID) == completes && c.StaysCompleted(&t) }
	}
	var tasks []Task
	c.inTurn(ctx, correlationID, func(r *Requester) {
		p, failed := r.fetchPage(ctx, SubjectTaskSearch, pageRequest{Query: cmp.Or(completes, correlationID), Limit: largestPage})
		if failed != nil {
			return
		}
		tasks = p.tasks
		// A bare reply may come from titles alone, but those would give no hit for a UUID.
		answered = !p.bare || len(tasks) > 0
		if answered || completes != "" { // the list drops a completed task
			return
		}
		// A new task is near the top of the list.
		listing, failed := r.List(ctx, 0, 0, func(t *Task) bool {
			tasks = []Task{*t}
			return !proves(*t) && t.Position < lookupDepth
		})
		answered = failed == nil && listing.Gap == "" && listing.Ended
	})
	if i := slices.IndexFunc(tasks, proves); i >= 0 {
		c.monitor.BotArmyState(subject, "")
		return ParseTaskID(tasks[i].ID), true
	}
	return "", answered
}

// Gone reports whether Bot Army shows the task finished, or lacks it in its whole list.
func (c *Client) Gone(ctx context.Context, taskID string) (gone bool) {
	c.inTurn(ctx, taskID, func(r *Requester) {
		open := false
		found, failed := r.FindByID(ctx, taskID, func(t *Task) { open = t.Open() })
		gone = !open && failed == nil && found.Gap == "" && found.Unreadable == 0
	})
	return gone
}

// inTurn runs one lookup at a time, unless ctx ends first. No caller has an empty name,
// so its one slot in the backlog holds back the next lookup while a request is unanswered.
func (c *Client) inTurn(ctx context.Context, correlationID string, lookUp func(*Requester)) {
	select {
	case c.lookups <- struct{}{}:
		defer func() { <-c.lookups }()
		lookUp(&Requester{Client: c, MaxCalls: 1, Writing: true, CorrelationID: correlationID})
	case <-ctx.Done():
	}
}
