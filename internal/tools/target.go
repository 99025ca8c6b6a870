package tools

import (
	"cmp"
	"context"
	"slices"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools/words"
)

// A target is the one task that a complete means, or else why there is none.
type target struct {
	task    botarmy.Task // only its ID, if a UUID could not be looked up
	fitting []scoredTask // those that have the title's words, open or completed

	failed     *outcome.Failure
	candidates []scoredTask // best first
}

// targetByTitle chooses a task only if the whole list was read and one open task fits best.
func (c *call) targetByTitle(ctx context.Context, title *words.Query) (result target) {
	// A slow lookup must leave time for the write.
	ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx)*3/4)
	defer cancel()

	var best []scoredTask
	fits := func(i int) bool { return i < len(best) && best[i].Open() && best[i].score.Match() }
	// A finished task is only ever named in place of an open one.
	search := botarmy.Search{Substring: title.Substring(), Needed: func() bool { return !fits(0) }}
	found, failed := c.army.Find(ctx, search, func(t *botarmy.Task) {
		score := title.Title(t.Title)
		offered := t.Open() && score > 0
		finished := t.Completed() && score.Match()
		if offered || finished {
			best = keepOldestTwin(best, scoredTask{Task: *t, score: score})
		}
	})
	fitting := slices.DeleteFunc(slices.Clone(best), func(t scoredTask) bool { return !t.score.Match() })
	best = rivals(best)
	switch {
	case failed != nil:
		result = unchanged(failed)
	case found.Gap != "" || found.Unreadable > 0:
		result = partlyRead(found, best)
	case fits(0) && !fits(1):
		result = choose(best[0].Task)
	case fits(1) && c.seesTasks(): // other callers must not learn what the list holds by guessing
		result = refuse(outcome.Ambiguous, "several open tasks have this title", best)
	default:
		result = refuse(outcome.NotFound, "this is not the title of one open task", best)
	}
	result.fitting = fitting
	return result
}

// keepOldestTwin adds a candidate. Of those that a person could not tell apart, it keeps the oldest.
func keepOldestTwin(best []scoredTask, t scoredTask) []scoredTask {
	for i, kept := range best {
		if kept.score == t.score && sameTitle(kept, t) && details(kept.Task) == details(t.Task) {
			if t.Created().Before(kept.Created()) {
				best[i] = t
			}
			return best
		}
	}
	return keepBest(best, t)
}

func sameTitle(a, b scoredTask) bool { return words.Normalize(a.Title) == words.Normalize(b.Title) }

// details is all that a person can hear of a task besides its title.
func details(t botarmy.Task) string {
	t.ID = ""
	t.Title = ""
	t.Labels = slices.Sorted(slices.Values(t.Labels))
	return words.Normalize(string(appendTask(nil, &t, time.Now())) + t.Description)
}

// A UUID needs no lookup, so that may take only a part of the call's time.
const longestLookup = 2 * time.Second

// targetByID finds the task with a UUID or a short id. A title, if there is one, must be close to the task's.
func (c *call) targetByID(ctx context.Context, prefix string, title *words.Query) target {
	uuid := botarmy.ParseTaskID(prefix)
	if uuid != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, min(timeLeft(ctx)/3, longestLookup))
		defer cancel()
	}
	var tasks []scoredTask
	found, failed := c.army.FindByID(ctx, prefix, func(t *botarmy.Task) {
		tasks = keepBest(tasks, scoredTask{Task: *t})
	})
	switch {
	case tasks == nil && uuid != "":
		return target{task: c.box.army.UnseenTask(uuid, found, failed)}
	case failed != nil:
		return unchanged(failed)
	case uuid == "" && found.Gap != "", tasks == nil && found.Unreadable > 0:
		return partlyRead(found, nil)
	case tasks == nil:
		return refuse(outcome.NotFound, "no open task has this id", nil)
	case len(tasks) > 1:
		return refuse(outcome.Ambiguous, "several tasks have this short id, so give the title or the whole id", nil)
	case title != nil && !describes(title, tasks[0].Title):
		return refuse(outcome.Ambiguous, "the task with this id has another title", tasks)
	}
	return choose(tasks[0].Task)
}

func describes(said *words.Query, title string) bool {
	return said.Title(title).Match() || said.Search(words.Text{Title: title}).Match()
}

// choose takes a task as the target. Bot Army would complete a deleted one, or one twice.
func choose(task botarmy.Task) target {
	task.ID = botarmy.ParseTaskID(task.ID)
	switch {
	case task.ID == "":
		return target{failed: &outcome.Failure{Outcome: outcome.BadReply, Detail: "the task's id is not a UUID", Advice: outcome.NotFound.Advice()}}
	case task.Open(), task.Completed():
		return target{task: task}
	}
	return refuse(outcome.NotFound, "the task has been "+task.Status, nil)
}

func refuse(o outcome.Outcome, detail string, candidates []scoredTask) target {
	return target{failed: outcome.Fail(o, detail), candidates: candidates}
}

func partlyRead(found botarmy.Finding, candidates []scoredTask) target {
	why := cmp.Or(found.Gap, counted(found.Unreadable, "task")+" could not be read")
	return refuse(outcome.Ambiguous, "the list could not be read to its end, so another task may fit: "+why, candidates)
}

// unchanged says of a failed lookup that the complete was not sent.
func unchanged(failed *outcome.Failure) target {
	if !failed.Certain {
		failed = &outcome.Failure{Outcome: failed.Outcome, Detail: failed.Detail, Advice: "Nothing was changed. Try again."}
	}
	return target{failed: failed}
}

// showCandidates gives a description only where two tasks have one title.
func (c *call) showCandidates(found target) answer {
	if !c.seesTasks() || found.candidates == nil {
		return answer{}
	}
	heading := " Do not choose for the person. Ask whether they mean one of these, and only after a yes call again with its task_id alone:"
	if !found.candidates[0].Open() {
		heading = " Already finished:"
	}
	return answer{items: len(found.candidates), render: func(count, width int) Result {
		text := []byte(heading)
		for _, candidate := range found.candidates[:count] {
			t := shorten(candidate.Task, width)
			text = appendTask(append(text, "\n- "...), &t, time.Now())
			namesake := func(other scoredTask) bool { return other.ID != candidate.ID && sameTitle(other, candidate) }
			if t.Description != "" && slices.ContainsFunc(found.candidates, namesake) {
				text = append(text, "\n  "+oneLine(t.Description)...)
			}
		}
		return Result{Text: string(text)}
	}}
}

func timeLeft(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline)
}
