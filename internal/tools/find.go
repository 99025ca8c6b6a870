package tools

import (
	"cmp"
	"context"
	"slices"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/due"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools/words"
)

// findTasks answers a search, or a list with a filter, from the whole list.
func (c *call) findTasks(ctx context.Context, f filter) (answer, *outcome.Failure) {
	if failed := f.read(c); failed != nil {
		return answer{}, failed
	}
	offset := c.number(pageOffset)
	s := selection{filter: f, wanted: offset + c.pageSize(), labels: map[string]labelCount{}}
	if f.query == nil && f.label+f.context != "" {
		s.tagWords = words.NewQuery(c.text(filterLabel) + " " + c.text(filterContext))
	}
	// Bot Army loads only active and inbox tasks when it starts.
	openOnly := f.status == anyOpenStatus || f.status == "active"
	search := botarmy.Search{Substring: f.substring, Needed: func() bool { return !openOnly || s.open == 0 }}
	if !openOnly {
		search.Status = f.status
		search.Missed = func() bool { return s.total == 0 }
	}
	found, failed := c.army.Find(ctx, search, s.add)
	if failed != nil {
		return answer{}, failed
	}

	// The list has the open tasks, so a failed search matters only when they are not the answer.
	var gap string
	switch {
	case found.SearchFailed && s.open == 0:
		gap = "Bot Army's own search, which also knows completed tasks, did not answer fully"
	case found.SearchCut && !openOnly:
		gap = "Bot Army's own search gave only some of the completed tasks"
	case search.Status != "":
		gap = "Bot Army forgets tasks with this status when it restarts"
	}
	// A task that neither reply could give is counted once.
	unreadable := max(found.Unreadable, found.UnreadableHits) + s.damaged
	return c.showPage(s.page(offset), cmp.Or(found.Gap, gap), unreadable), nil
}

// A selection gathers the tasks that match a filter and, until one does, what to offer in their place.
type selection struct {
	filter
	wanted      int // the best matches that the page reaches; the others are only counted
	matches     []scoredTask
	total, open int    // of the matches
	description string // of the first open match, or else the first
	damaged     int    // tasks that might have matched, had they been whole

	nearMisses []scoredTask
	tagWords   *words.Query          // the label and the context, which find the near misses if there is no query
	labels     map[string]labelCount // by tag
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

func (s *selection) addMiss(t *botarmy.Task, score words.Score) {
	if t.Damaged && s.hasStatus(t) {
		s.damaged++
	}
	if s.total > 0 {
		return
	}
	if s.label != "" && t.Open() {
		s.countLabels(t.Labels)
	}
	if s.tagWords != nil && s.hasStatus(t) {
		score = s.tagWords.Search(words.Text{Title: t.Title, Context: t.Context, Labels: t.Labels})
	}
	if score > 0 {
		s.nearMisses = keepBest(s.nearMisses, scored(t, score))
	}
}

func (s *selection) keepWanted() {
	slices.SortStableFunc(s.matches, func(a, b scoredTask) int {
		if !s.period.IsZero() && a.Open() == b.Open() {
			return cmp.Or(a.Due.Compare(b.Due), bestFirst(a, b))
		}
		return bestFirst(a, b)
	})
	s.matches = s.matches[:min(s.wanted, len(s.matches))]
}

func (s *selection) page(offset int) *taskPage {
	s.keepWanted()
	p := &taskPage{offset: offset, more: s.wanted < s.total, noMatch: s.total == 0}
	if s.label != whichLabels { // which counts no tasks
		p.Total = &s.total
	}
	if !s.period.IsZero() { // a model may have no clock
		p.Today = due.DayOf(time.Now()).InWords()
		p.Due = s.period.InWords()
	}
	chosen := s.matches[min(offset, s.total):]
	if p.noMatch {
		chosen = rivals(s.nearMisses)
		p.missingLabel = s.label
		p.Labels = s.mostUsedLabels()
	}
	for i, t := range chosen {
		t.Position = offset + i
		if s.substring == "" || p.noMatch { // only a search's matches have excerpts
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
