package faultrun

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
)

func (r *run) judge(t *testing.T) {
	time.Sleep(time.Duration(r.Timeout)) // a write that is delivered late should be caught too
	testbed.Eventually(t, "the sweeps end", func() bool { return !r.Army.Sweeping() })
	stored := map[string][]string{}
	completed := map[string]bool{}
	for _, task := range r.Army.Tasks() {
		completed[task.ID] = task.Status == "completed"
		stored[task.Title] = append(stored[task.Title], task.ID)
	}
	r.mu.Lock()
	defer r.mu.Unlock()

	broken := map[string][]*write{}
	for _, w := range r.writes {
		done := r.done[w.title]
		if w.taskID != "" {
			done = r.done[w.taskID]
			w.reopened = r.Army.Reopened(w.taskID)
			w.staysOpen = !completed[w.taskID]
			r.tally["complete: undone by a sweep"] += w.reopened
		}
		for _, promise := range r.brokenBy(w, done, stored[w.title]) {
			broken[promise] = append(broken[promise], w)
		}
		r.tally[w.kind()+": "+ending(w, done)]++
		if ending(w, done) == leftUnknown {
			t.Logf("%q was left unknown: work %v, undone %d times, calls:%s", w.title, done, w.reopened, story(w))
		}
		if w.cameBack {
			r.tally[w.kind()+": of those, retried after the window and "+ending(w, done)]++
		}
		for _, a := range w.attempts {
			r.tally["call: "+a.outcome]++
			if a.repeat {
				r.tally["call: ok, as a repeat"]++
			}
		}
	}
	for _, what := range slices.Sorted(maps.Keys(r.tally)) {
		t.Logf("%6d %s", r.tally[what], what)
	}
	for promise, writes := range broken {
		w := writes[0]
		t.Errorf("%d times %s, such as %q: tasks %q, work %v, calls:%s", len(writes), promise, w.title, stored[w.title],
			slices.Concat(r.done[w.title], r.done[w.taskID], r.done[w.decoyID]), story(w))
	}
	left := r.tally["create: "+leftUnknown] + r.tally["complete: "+leftUnknown]
	if left > mostUnknown {
		t.Errorf("%d writes happened and were left unknown, want at most %d", left, mostUnknown)
	}
	// A bridge that refused everything would break no promise.
	for kind, asked := range map[string]int{"create": *creates, "complete": *creates / 10} {
		if confirmed := r.tally[kind+": confirmed"]; confirmed < asked/4 {
			t.Errorf("only %d of %d %ss were confirmed", confirmed, asked, kind)
		}
	}
}

// brokenBy takes what Bot Army did for a write, and the ids of the tasks with its title.
func (r *run) brokenBy(w *write, done []work, tasks []string) (broken []string) {
	if len(tasks) > 1 {
		broken = append(broken, "a duplicate task")
	}
	if len(done) > 1+w.reopened && !w.cameBack {
		broken = append(broken, "a write sent twice within its window")
	}
	if w.decoyID != "" && len(r.done[w.decoyID]) > 0 {
		broken = append(broken, "the wrong task completed")
	}
	if len(done) > 0 && !slices.ContainsFunc(w.attempts, attempt.mayBeDone) {
		broken = append(broken, "work done although every call was told that nothing happened")
	}
	for _, a := range w.attempts {
		switch {
		case a.succeeded() && (len(done) == 0 || !slices.Contains(tasks, a.taskID)):
			broken = append(broken, "a success without its task")
		case a.succeeded() && w.staysOpen:
			broken = append(broken, "a success whose task is not completed")
		case a.mayBeDone(), a.outcome == noConnection:
		case len(done) > w.reopened && done[w.reopened].at.Before(a.began):
			broken = append(broken, "`"+a.outcome+"` although the work was done")
		case !slices.Contains(refusals[w.kind()], a.outcome):
			broken = append(broken, "the unexpected answer "+a.outcome)
		}
	}
	return broken
}

// refusals are the ways in which a write may rightly be told that nothing happened.
var refusals = map[string][]string{
	"create":   {"unavailable", "rate_limited"},
	"complete": {"unavailable", "rate_limited", "timeout", "ambiguous"}, // it reads the list first
}

const leftUnknown = "left unknown, and done"

func ending(w *write, done []work) string {
	switch {
	case slices.ContainsFunc(w.attempts, attempt.succeeded):
		return "confirmed"
	case !slices.ContainsFunc(w.attempts, attempt.mayBeDone):
		return "refused"
	case len(done) > 0:
		return leftUnknown
	}
	return "left unknown, and not done"
}

func story(w *write) (text string) {
	for _, a := range w.attempts {
		text += fmt.Sprintf("\n%s +%v %s %s%.80s", a.began.Format(time.StampMilli), a.took.Round(time.Millisecond), a.outcome, a.taskID, a.detail)
	}
	return text
}

func (w work) String() string { return w.at.Format(time.StampMilli) }
