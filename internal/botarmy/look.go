package botarmy

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
)

// A bare reply to a search may mean that its breaker is open, and does not say for how long.
const bareSearchPause = 5 * time.Second

// deepestLook is how many tasks of the list a look reads at most.
const deepestLook = 500

// Look searches for proof of a write: the task whose Ref line has the correlation id,
// or the task that it completes, completed. It returns that task's id, or "", which
// proves nothing, and whether Bot Army really searched. Looks go one at a time, and
// not at all while a breaker is open.
func (c *Client) Look(ctx context.Context, correlationID, completes string) (taskID string, answered bool) {
	select {
	case c.looking <- struct{}{}:
		defer func() { <-c.looking }()
	case <-ctx.Done():
		return "", false
	}
	if c.breakers.anyOpen() {
		return "", false
	}
	subject := SubjectTaskCreate
	if completes != "" {
		subject = SubjectTaskComplete
	}
	notProof := func(t *Task) bool {
		if id := ParseTaskID(t.ID); id != "" && (completes == "" && t.ref != uuid.Nil && t.ref.String() == correlationID || id == completes && c.StaysCompleted(t)) {
			taskID = id
			c.recorder.BotArmyState(subject, "")
		}
		return taskID == ""
	}

	// No caller has an empty name. Its one slot holds back the next look while this one is unanswered.
	r := Requester{Client: c, MaxCalls: 1, Writing: true, CorrelationID: correlationID}
	if time.Since(c.bareSearchAt) >= bareSearchPause {
		p, failed := r.fetchPage(ctx, SubjectTaskSearch, pageRequest{Query: cmp.Or(completes, correlationID), Limit: largestPage})
		if failed != nil {
			return "", false
		}
		for i := range p.tasks {
			notProof(&p.tasks[i])
		}
		// A bare reply may come from titles alone, but those would give no hit for a UUID.
		if !p.bare || len(p.tasks) > 0 {
			return taskID, true
		}
		c.bareSearchAt = time.Now()
	} else if completes != "" {
		return "", false // the list drops a completed task
	}
	// A new task is near the top of the list.
	listing, failed := r.List(ctx, 0, 0, func(t *Task) bool { return notProof(t) && t.Position < deepestLook })
	return taskID, taskID != "" || failed == nil && listing.Gap == "" && listing.Ended
}

// breakers remembers which of Bot Army's circuit breakers were last seen open.
type breakers struct {
	mu        sync.Mutex
	openUntil map[string]time.Time
}

func (b *breakers) set(subject string, open time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.openUntil, subject); open > 0 {
		b.openUntil[subject] = time.Now().Add(open)
	}
}

func (b *breakers) anyOpen() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.openUntil, func(_ string, until time.Time) bool { return time.Until(until) <= 0 })
	return len(b.openUntil) > 0
}
