package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
	"aipibridge/internal/words"
)

// mostSuggestions bounds near misses, and the candidates of a complete.
const mostSuggestions = 5

// A scoredTask has an excerpt for its description, so that what a call holds does
// not grow with the descriptions.
type scoredTask struct {
	botarmy.Task
	score words.Score
}

const excerptWidth = 160

func excerpt(description string) string {
	return strings.Clone(oneLine(cut(description, excerptWidth)))
}

func scored(t *botarmy.Task, score words.Score) scoredTask {
	s := scoredTask{*t, score}
	s.Description = excerpt(t.Description)
	return s
}

// bestFirst puts open tasks first, and then the better score. Open tasks that tie
// keep the list's order.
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

// keepBest adds a task to a few that are in order.
func keepBest(best []scoredTask, t scoredTask, order func(a, b scoredTask) int) []scoredTask {
	at := len(best)
	for at > 0 && order(t, best[at-1]) < 0 {
		at--
	}
	return slices.Insert(best, at, t)[:min(len(best)+1, mostSuggestions)]
}

// rivals drops the suggestions that are much weaker than the first.
func rivals(best []scoredTask) []scoredTask {
	if len(best) == 0 || best[0].score == 0 {
		return best
	}
	first := best[0].score
	return slices.DeleteFunc(best, func(t scoredTask) bool { return !t.score.Rivals(first) })
}

func tasksOf(scored []scoredTask) []*botarmy.Task {
	tasks := make([]*botarmy.Task, len(scored))
	for i := range scored {
		tasks[i] = &scored[i].Task
	}
	return tasks
}

// A selection gathers the tasks that fit a filter.
type selection struct {
	filter
	wanted              int // the best matches that the page reaches; the others are only counted
	matches, nearMisses []scoredTask
	total, open         int    // of the matches
	description         string // of the first open match, or else the first
	damaged             int    // tasks that might have matched, had they been whole
}

func (s *selection) order(a, b scoredTask) int {
	if byDay := !s.dueBy.IsZero() || s.meant != nil && s.matches == nil; !byDay || a.Open() != b.Open() || a.Due.IsZero() || b.Due.IsZero() {
		return bestFirst(a, b)
	}
	return cmp.Or(a.Due.Compare(b.Due), bestFirst(a, b))
}

func (s *selection) add(t *botarmy.Task) {
	score, hasWords := s.score(t)
	if hasWords && s.passes(t) {
		if s.matches == nil || t.Open() && s.open == 0 {
			s.description = t.Description
		}
		if s.total++; t.Open() {
			s.open++
		}
		if s.matches = append(s.matches, scored(t, score)); len(s.matches) >= 2*s.wanted {
			s.keepWanted()
		}
		return
	}
	if t.Damaged && s.hasStatus(t) {
		s.damaged++
	}
	if s.matches == nil {
		if score, near := s.nearness(t, score); near {
			s.nearMisses = keepBest(s.nearMisses, scored(t, score), s.order)
		}
	}
}

func (s *selection) keepWanted() {
	slices.SortStableFunc(s.matches, s.order)
	s.matches = s.matches[:min(s.wanted, len(s.matches))]
}

// findTasks answers a search, or a list with a filter.
func (c *call) findTasks(ctx context.Context, f filter) (answer, *outcome.Failure) {
	// Bot Army loads only active and inbox tasks when it starts.
	reloaded := f.status == anyOpenStatus || f.status == "active"
	var substring, status string
	if f.query != nil {
		substring = cmp.Or(f.idPrefix, f.query.Substring())
	}
	if !reloaded {
		status = f.status
	}
	offset := c.args.of(pageOffset).number
	s := selection{filter: f, wanted: offset + c.args.of(pageLimit).number}
	found, failed := c.army.Find(ctx, botarmy.Search{Substring: substring, Status: status, OpenOnly: reloaded}, s.add)
	if failed != nil {
		return answer{}, failed
	}
	// A task that neither reply could give is counted once.
	found.Unreadable = max(found.Unreadable, found.UnreadableHits) + s.damaged

	s.keepWanted()
	p := &taskPage{tasks: tasksOf(s.matches[min(offset, s.total):]), offset: offset, total: new(s.total), more: s.wanted < s.total}
	if s.matches == nil {
		p.tasks, p.nearMisses = tasksOf(rivals(s.nearMisses)), true
	}
	for i := range p.tasks {
		if p.tasks[i].Position = offset + i; f.query == nil || p.nearMisses {
			p.tasks[i].Description = ""
		}
	}
	if offset == 0 && (s.total == 1 || s.open == 1) {
		p.tasks[0].Description, p.description = excerpt(s.description), s.description
	}

	// The list has the open tasks, so a poor search matters only when they are not the answer.
	switch {
	case found.SearchFailed && s.open == 0:
		p.gap = "Bot Army's own search, which also knows completed tasks, did not answer fully"
	case found.SearchCut && s.open == 0 && !reloaded:
		p.gap = "Bot Army's own search gave only some of the completed tasks"
	case status != "":
		p.gap = "Bot Army forgets tasks with this status when it restarts"
	}
	return c.showPage(p, found.Listing), nil
}
