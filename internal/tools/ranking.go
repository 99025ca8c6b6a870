package tools

import (
	"cmp"
	"slices"
	"strings"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/tools/words"
)

// A scoredTask has an excerpt for its description, so that what a call holds does
// not grow with the descriptions.
type scoredTask struct {
	botarmy.Task
	score words.Score
}

func scored(t *botarmy.Task, score words.Score) scoredTask {
	s := scoredTask{*t, score}
	s.Description = excerpt(t.Description)
	return s
}

func excerpt(description string) string {
	const width = 160
	return strings.Clone(oneLine(cut(description, width)))
}

// bestFirst puts open tasks first, and then the better score. Open tasks that tie
// keep the list's order, and of the others the last to be completed comes first.
func bestFirst(a, b scoredTask) int {
	switch {
	case a.Open() && b.Open():
		return cmp.Compare(b.score, a.score)
	case a.Open():
		return -1
	case b.Open():
		return 1
	}
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.CompletedAt, a.CompletedAt), cmp.Compare(a.ID, b.ID))
}

// mostSuggestions bounds near misses, and the candidates of a complete.
const mostSuggestions = 5

// keepBest adds a task to a few that are in order.
func keepBest(best []scoredTask, t scoredTask) []scoredTask {
	best = append(best, t)
	slices.SortStableFunc(best, bestFirst)
	return best[:min(len(best), mostSuggestions)]
}

// rivals drops the suggestions that are much weaker than the first.
func rivals(best []scoredTask) []scoredTask {
	for i, t := range best {
		if t.score < best[0].score && !t.score.Rivals(best[0].score) {
			return best[:i]
		}
	}
	return best
}
