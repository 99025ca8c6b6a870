package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools/words"
)

// findTasks answers a search, or a list with a filter, from the whole list.
func (c *call) findTasks(ctx context.Context, f filter) (answer, *outcome.Failure) {
	// Bot Army loads only active and inbox tasks when it starts.
	openOnly := f.status == anyOpenStatus || f.status == "active"
	var search botarmy.Search
	if !openOnly {
		search.Status = f.status
	}
	if f.query != nil {
		search.Substring = cmp.Or(f.idPrefix, f.query.Substring())
	}
	offset, label := c.args.of(pageOffset).number, c.args.of(filterLabel).text
	s := selection{filter: f, wanted: offset + c.args.of(pageLimit).number, labels: labelCounts{}}
	if tags := label + " " + c.args.of(filterContext).text; tags != " " {
		s.tags = words.NewQuery(tags)
	}
	search.Needed = func() bool { return !openOnly || s.open == 0 }
	found, failed := c.army.Find(ctx, search, s.add)
	if failed != nil {
		return answer{}, failed
	}
	p := s.page(offset)

	// The list has the open tasks, so a poor search matters only when they are not the answer.
	var gap string
	switch {
	case found.SearchFailed && s.open == 0:
		gap = "Bot Army's own search, which also knows completed tasks, did not answer fully"
	case found.SearchCut && s.open == 0 && !openOnly:
		gap = "Bot Army's own search gave only some of the completed tasks"
	case search.Status != "":
		gap = "Bot Army forgets tasks with this status when it restarts"
	}
	// A task that neither reply could give is counted once.
	unreadable := max(found.Unreadable, found.UnreadableHits) + s.damaged
	return c.showPage(p, cmp.Or(found.Gap, gap), unreadable), nil
}

// A selection gathers the tasks that match a filter and, until one does, what to offer in their place.
type selection struct {
	filter
	wanted      int          // the best matches that the page reaches; the others are only counted
	tags        *words.Query // the label and the context as words, or nil
	matches     []scoredTask
	total, open int    // of the matches
	description string // of the first open match, or else the first
	damaged     int    // tasks that might have matched, had they been whole
	nearMisses  []scoredTask
	labels      labelCounts
}

func (s *selection) add(t *botarmy.Task) {
	score, match := s.match(t)
	if !match {
		s.addMiss(t, score)
		return
	}
	if t.Open() {
		s.open++
	}
	s.total++
	firstOpen := t.Open() && s.open == 1
	if s.total == 1 || firstOpen {
		s.description = t.Description
	}
	s.matches = append(s.matches, scored(t, score))
	if len(s.matches) >= 2*s.wanted {
		s.keepWanted()
	}
}

// addMiss takes a task as a near miss if it has some of the words that were asked
// for: the query's, or else those of the label and the context.
func (s *selection) addMiss(t *botarmy.Task, score words.Score) {
	if t.Damaged && s.hasStatus(t) {
		s.damaged++
	}
	if s.total > 0 {
		return
	}
	if s.label != "" && t.Open() {
		s.labels.add(t.Labels, s.keys)
	}
	if s.query == nil || s.query.All() {
		if s.tags == nil || !s.hasStatus(t) {
			return
		}
		score = s.tags.Search(words.Text{Title: t.Title, Context: t.Context, Labels: t.Labels})
	}
	if score > 0 {
		s.nearMisses = keepBest(s.nearMisses, scored(t, score))
	}
}

func (s *selection) keepWanted() {
	slices.SortStableFunc(s.matches, func(a, b scoredTask) int {
		if s.byDay() && a.Open() == b.Open() {
			return cmp.Or(a.Due.Compare(b.Due), bestFirst(a, b))
		}
		return bestFirst(a, b)
	})
	s.matches = s.matches[:min(s.wanted, len(s.matches))]
}

func (s *selection) page(offset int) *taskPage {
	s.keepWanted()
	p := &taskPage{filter: s.filter, offset: offset, more: s.wanted < s.total, noMatch: s.total == 0}
	if s.label != whichLabels { // which counts no tasks
		p.Total = new(s.total)
	}
	chosen := s.matches[min(offset, s.total):]
	if p.noMatch {
		chosen = rivals(s.nearMisses)
		p.Labels = s.labels.largestFirst()
	}
	for i, t := range chosen {
		t.Position = offset + i
		if s.query == nil || p.noMatch {
			t.Description = ""
		}
		p.tasks = append(p.tasks, &t.Task)
	}
	single := s.total == 1 || s.open == 1
	if single && offset == 0 {
		p.tasks[0].Description = excerpt(s.description)
		p.description = s.description
	}
	return p
}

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
