package faultrun

import (
	"maps"
	"slices"
	"testing"
	"time"
)

func (r *run) judge(t *testing.T) {
	time.Sleep(2 * callTimeout) // a write that is delivered late should be caught too
	r.mu.Lock()
	defer r.mu.Unlock()

	stored := map[string][]string{}
	for _, task := range r.Army.Tasks() {
		stored[task.Title] = append(stored[task.Title], task.ID)
		r.tally["tasks in Bot Army"]++
	}
	broken := map[string][]string{}
	for title, attempts := range r.attempts {
		for _, promise := range r.brokenFor(title, attempts, stored[title]) {
			broken[promise] = append(broken[promise], title)
		}
		r.tally["create: "+ending(attempts, stored[title])]++
		for _, a := range attempts {
			r.tally["call: "+a.outcome]++
			if a.repeat {
				r.tally["call: ok, as a repeat"]++
			}
		}
	}
	for _, what := range slices.Sorted(maps.Keys(r.tally)) {
		t.Logf("%6d %s", r.tally[what], what)
	}
	for promise, titles := range broken {
		t.Errorf("%d times %s, such as %q: tasks %q, calls %+v", len(titles), promise, titles[0], stored[titles[0]], r.attempts[titles[0]])
	}
	// A bridge that refused everything would break no promise.
	if confirmed := r.tally["create: confirmed"]; confirmed < *creates/4 {
		t.Errorf("only %d of %d creates were confirmed", confirmed, *creates)
	}
}

func (r *run) brokenFor(title string, attempts []attempt, tasks []string) (broken []string) {
	if len(tasks) > 1 {
		broken = append(broken, "a duplicate task")
	}
	if len(tasks) > 0 && !slices.ContainsFunc(attempts, mayHaveWritten) {
		broken = append(broken, "a task although every call was told that nothing happened")
	}
	for _, a := range attempts {
		switch a.outcome {
		case "ok":
			if !slices.Contains(tasks, a.taskID) {
				broken = append(broken, "a success without its task")
			}
		case "unavailable":
			if !r.Replicas && len(tasks) > 0 && r.created[title].Before(a.began) {
				broken = append(broken, "`unavailable` for a task that already existed")
			}
		case "outcome_unknown", noAnswer, noConnection:
		default:
			broken = append(broken, "the unexpected answer "+a.outcome)
		}
	}
	return broken
}

func mayHaveWritten(a attempt) bool { return a.outcome != "unavailable" && a.outcome != noConnection }

func ending(attempts []attempt, tasks []string) string {
	switch {
	case slices.ContainsFunc(attempts, func(a attempt) bool { return a.outcome == "ok" }):
		return "confirmed"
	case !slices.ContainsFunc(attempts, mayHaveWritten):
		return "refused as unavailable"
	case len(tasks) > 0:
		return "left unknown, with a task"
	}
	return "left unknown, without a task"
}
