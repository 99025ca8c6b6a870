package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
	"aipibridge/internal/words"
)

// A target is the one task that a complete means, or else why there is none.
type target struct {
	task       botarmy.Task // only its ID, if a UUID could not be looked up
	failed     *outcome.Failure
	candidates []scoredTask
	ids        idShortener
}

// errAlreadyCompleted keeps a complete from being sent. The caller is told of a success.
var errAlreadyCompleted = outcome.Fail(outcome.OK, "the task is already completed")

// targetByTitle chooses a task only if the whole list was read and exactly one open task fits.
func (c *call) targetByTitle(ctx context.Context, title *words.Query) target {
	// A slow look-up must leave time for the write.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)*3/4)
	defer cancel()

	var best, others []scoredTask // the best that fit, and the best of the rest
	var fits [words.Exact + 1]int
	// A late retry of "milk" must not go on to "oat milk".
	justCompleted, recently := false, time.Now().UTC().Add(-time.Hour).Format("2006-01-02T15:04:05")
	found, failed := c.army.Find(ctx, botarmy.Search{Substring: title.Substring()}, func(t *botarmy.Task) {
		switch fit, score := title.Title(t.Title); {
		case t.Open() && fit >= words.Doubtful:
			fits[fit]++
			best = keepBest(best, scored(t, score), bestFirst)
		case t.Open() && fit == words.Near, t.Completed() && fit >= words.Whole:
			justCompleted = justCompleted || t.CompletedAt >= recently && (fit == words.Exact || title.Covers(t.Title))
			others = keepBest(others, scored(t, score), func(a, b scoredTask) int { return cmp.Compare(b.score, a.score) })
		}
	})
	if failed != nil {
		return target{failed: unchanged(failed)}
	}
	chosen := target{ids: newIDShortener(found.IDs), candidates: best}
	switch fitting := fits[words.Exact] + fits[words.Whole] + fits[words.Doubtful]; {
	case found.Gap != "" || found.Unreadable > 0:
		chosen.failed = partlyRead(found)
	case fits[words.Exact] == 1, fitting == 1 && fits[words.Whole] == 1 && !justCompleted:
		chosen.choose(best[0].Task)
	case fitting == 0:
		chosen.failed = outcome.Fail(outcome.NotFound, "no open task has this title")
	case justCompleted && fits[words.Exact] == 0:
		chosen.failed = outcome.Fail(outcome.Ambiguous, "the task with this very title was completed within the last hour")
	case fitting == 1:
		chosen.failed = outcome.Fail(outcome.Ambiguous, "the task that has these words may mean something else")
	default:
		chosen.failed = outcome.Fail(outcome.Ambiguous, fmt.Sprintf("%d open tasks fit this title", fitting))
	}
	if best == nil {
		chosen.candidates = rivals(others)
	}
	if chosen.failed != nil && found.Gap == "" && !c.seesTasks() { // nor may it test its guesses
		chosen.failed = outcome.Fail(outcome.NotFound, "this title does not single out one open task")
	}
	return chosen
}

// A UUID needs no look-up, so that may take only a part of the call's time.
const longestLookUp = 2 * time.Second

// targetByID finds the task with a UUID or a short id. A title, if there is one, must fit it.
func (c *call) targetByID(ctx context.Context, prefix string, title *words.Query) target {
	uuid := botarmy.ParseTaskID(prefix)
	if deadline, _ := ctx.Deadline(); uuid != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, min(time.Until(deadline)/3, longestLookUp))
		defer cancel()
	}
	var chosen target
	found, failed := c.army.FindByID(ctx, prefix, func(t *botarmy.Task) {
		chosen.candidates = keepBest(chosen.candidates, scored(t, 0), bestFirst)
	})
	chosen.ids = newIDShortener(found.IDs)
	switch count := len(chosen.candidates); {
	case count == 0 && uuid != "":
		chosen.task.ID = uuid
	case failed != nil:
		chosen.failed = unchanged(failed)
	case uuid == "" && (found.Gap != "" || found.Unreadable > 0 && count == 0):
		chosen.failed = partlyRead(found)
	case count == 0:
		chosen.failed = outcome.Fail(outcome.NotFound, "no task has this id")
	case count > 1:
		chosen.failed = outcome.Fail(outcome.Ambiguous, "several tasks have an id that starts this way")
	case title != nil && !fitsTitle(title, chosen.candidates[0].Title):
		chosen.failed = outcome.Fail(outcome.Ambiguous, "the task with this id has another title")
	default:
		chosen.choose(chosen.candidates[0].Task)
	}
	return chosen
}

func fitsTitle(query *words.Query, title string) bool {
	fit, _ := query.Title(title)
	return fit >= words.Doubtful || query.Search(words.Text{Title: title}).Match()
}

// choose takes a task as the target. Bot Army would complete a deleted one, or one twice.
func (t *target) choose(task botarmy.Task) {
	t.task, t.candidates = task, nil
	switch t.task.ID = botarmy.ParseTaskID(task.ID); {
	case t.task.ID == "":
		t.failed = &outcome.Failure{Outcome: outcome.BadReply, Detail: "the task's id is not a UUID", Advice: outcome.NotFound.Advice()}
	case task.Completed():
		t.failed = errAlreadyCompleted
	case !task.Open():
		t.failed = outcome.Fail(outcome.NotFound, "the task has been "+task.Status)
	}
}

func partlyRead(found botarmy.Finding) *outcome.Failure {
	return outcome.Fail(outcome.Ambiguous, "the list could not be read to its end, so another task may fit: "+
		cmp.Or(found.Gap, counted(found.Unreadable, "task")+" could not be read"))
}

// unchanged says of a failed look-up that the complete was not sent.
func unchanged(failed *outcome.Failure) *outcome.Failure {
	if failed.Certain {
		return failed
	}
	return &outcome.Failure{Outcome: failed.Outcome, Detail: failed.Detail, Advice: "Nothing was changed. Try again."}
}

func (c *call) showCandidates(found target) answer {
	if !c.seesTasks() || found.candidates == nil {
		return answer{}
	}
	now := time.Now()
	return answer{items: len(found.candidates), width: fieldWidth, render: func(count, width int) Result {
		text := []byte(" If it is one of these, call again with only its task_id:")
		if !slices.ContainsFunc(found.candidates, func(t scoredTask) bool { return t.Open() }) {
			text = []byte(" Already finished:")
		}
		for _, candidate := range found.candidates[:count] {
			t := shorten(candidate.Task, width)
			text = appendTask(append(text, "\n- "...), &t, now)
		}
		return Result{Text: string(text)}
	}}
}
