package botarmy

import (
	"context"
	"slices"
)

// mostLookups may be outstanding, so that one whose reply is lost does not hold back the rest.
const mostLookups = 16

// Lookup searches for proof of a write: the task whose Ref line has the correlation id,
// or the task that it completes, completed. It returns that task's id, or "", which
// proves nothing, and whether Bot Army really searched.
func (c *Client) Lookup(ctx context.Context, correlationID, completes string) (taskID string, answered bool) {
	r := c.forLookup(correlationID)
	if completes != "" {
		return r.lookUpComplete(ctx, completes)
	}
	proves := func(t Task) bool { return t.ref.String() == correlationID }
	proof, answered := r.searchFor(ctx, correlationID, proves)
	if !answered {
		proof, answered = r.listFor(ctx, proves)
	}
	if proof == nil {
		return "", answered
	}
	c.monitor.BotArmyState(SubjectTaskCreate, "")
	return ParseTaskID(proof.ID), true
}

// lookUpComplete waits, if the task is completed, until no sweep can reopen it.
func (r *Requester) lookUpComplete(ctx context.Context, id string) (taskID string, answered bool) {
	found, answered := r.searchFor(ctx, id, hasID(id))
	if found == nil || !found.Completed() {
		return "", answered
	}
	found.ID = id
	if task := r.awaitQuiet(ctx, *found); !task.Completed() || task.MayMove() {
		return "", true
	}
	r.Client.monitor.BotArmyState(SubjectTaskComplete, "")
	return id, true
}

// Gone reports whether Bot Army shows the task finished, or lacks it in its whole list.
func (c *Client) Gone(ctx context.Context, taskID string) bool {
	open := false
	found, failed := c.forLookup(taskID).FindByID(ctx, taskID, func(t *Task) { open = t.Open() })
	return !open && failed == nil && found.Gap == "" && found.Unreadable == 0
}

// forLookup has a share of the backlog to itself, since no caller has an empty name.
func (c *Client) forLookup(correlationID string) *Requester {
	return &Requester{Client: c, MaxCalls: mostLookups, Writing: true, CorrelationID: correlationID}
}

func hasID(id string) func(Task) bool {
	return func(t Task) bool { return ParseTaskID(t.ID) == id }
}

// searchFor returns the wanted task among the hits for a UUID, or nil, and whether Bot Army really searched and gave every hit.
func (r *Requester) searchFor(ctx context.Context, uuid string, wanted func(Task) bool) (task *Task, answered bool) {
	p, failed := r.fetchPage(ctx, SubjectTaskSearch, pageRequest{Query: uuid, Limit: largestPage})
	if failed != nil {
		return nil, false
	}
	if i := slices.IndexFunc(p.tasks, wanted); i >= 0 {
		return &p.tasks[i], true
	}
	// A bare reply may come from titles alone, but those would give no hit for a UUID.
	searched := !p.bare || len(p.tasks) > 0
	return nil, searched && p.last
}

// listFor is searchFor among the tasks of the list, which has no completed one.
func (r *Requester) listFor(ctx context.Context, wanted func(Task) bool) (task *Task, whole bool) {
	listing, failed := r.readAll(ctx, func(t *Task) {
		if wanted(*t) {
			task = new(*t)
		}
	})
	return task, failed == nil && listing.Gap == "" && listing.Unreadable == 0
}
