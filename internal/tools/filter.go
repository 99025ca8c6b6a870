package tools

import (
	"cmp"
	"slices"
	"strings"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/due"
	"aipibridge/internal/words"
)

var (
	filterPriority = &param{name: "priority", about: "Only tasks with this priority", isFilter: true, choices: priorities, synonyms: prioritySynonyms}
	filterLabel    = &param{name: "label", alias: "labels", about: "Only tasks with this label", isFilter: true, most: columnWidth}
	filterContext  = &param{name: "context", about: "Only tasks in this context, such as next or waiting", isFilter: true, most: columnWidth}
	filterDueBy    = &param{
		name: "due_by", alias: "due_date", about: "Only tasks due on or before this day, overdue ones too, soonest first", isFilter: true, kind: lastDay,
	}
)

const usualPriority = "normal"

var (
	priorities       = []string{"low", usualPriority, "high", "urgent"}
	prioritySynonyms = map[string]string{"medium": usualPriority}
)

const anyOpenStatus = "open"

// sameStatus returns one word for statuses that mean the same to a person. Bot Army
// moves a task from active to inbox after a week.
func sameStatus(status string) string {
	switch status {
	case "inbox":
		return "active"
	case "done":
		return "completed"
	}
	return status
}

// A filter is what a list or a search asks for. Bot Army can apply none of it.
type filter struct {
	query                            *words.Query // nil for a list
	idPrefix                         string       // the query, if it could be an id
	status, priority, label, context string
	dueBy                            due.Date
	tags                             *words.Query // the label and the context, to find near misses
	meant                            *filter      // what a query such as "urgent" or "today" may have meant
}

func (c *call) filter() filter {
	label, context := c.args.of(filterLabel).text, c.args.of(filterContext).text
	f := filter{priority: c.args.of(filterPriority).text, dueBy: c.args.of(filterDueBy).date}
	if label != "" || context != "" {
		f.label, f.context, f.tags = words.Tag(label), words.Tag(context), words.NewQuery(label+" "+context)
	}
	return f
}

// score says how well a task has the query's words. Every task has those of no query.
func (f *filter) score(t *botarmy.Task) (score words.Score, match bool) {
	if f.query == nil {
		return 0, true
	}
	score = f.query.Search(words.Text{Title: t.Title, Context: t.Context, Description: t.Description, Labels: t.Labels})
	return score, score.Match() || f.idPrefix != "" && strings.HasPrefix(t.ID, f.idPrefix)
}

func (f *filter) passes(t *botarmy.Task) bool {
	return f.hasStatus(t) && f.hasPriority(t) && f.isDue(t) && f.hasTags(t)
}

func (f *filter) hasStatus(t *botarmy.Task) bool {
	return f.status == "" || f.status == anyOpenStatus && t.Open() || f.status == sameStatus(t.Status)
}

func (f *filter) hasPriority(t *botarmy.Task) bool {
	return f.priority == "" || strings.EqualFold(f.priority, cmp.Or(t.Priority, usualPriority))
}

func (f *filter) isDue(t *botarmy.Task) bool { return f.dueBy.IsZero() || t.Due.OnOrBefore(f.dueBy) }

func (f *filter) hasTags(t *botarmy.Task) bool {
	return (f.context == "" || words.Tag(t.Context) == f.context) &&
		(f.label == "" || slices.ContainsFunc(t.Labels, func(label string) bool { return words.Tag(label) == f.label }))
}

// nearness scores a task that does not match. It is a near miss if it has the words
// and fails a filter, or comes close wherever it fails.
func (f *filter) nearness(t *botarmy.Task, score words.Score) (words.Score, bool) {
	if score.Match() && !f.query.All() {
		return score, true
	}
	if f.meant != nil && t.Open() && f.meant.passes(t) && f.passes(t) {
		return 0, true
	}
	pressing := func(priority string) bool { return priority == "high" || priority == "urgent" }
	near := (f.query == nil || score > 0) && f.hasStatus(t) &&
		(f.hasPriority(t) || pressing(f.priority) && pressing(t.Priority)) &&
		(f.isDue(t) || !t.Due.IsZero())
	if near && !f.hasTags(t) {
		score = f.tags.Search(words.Text{Context: t.Context, Labels: t.Labels})
		return score, score > 0 || f.tags.Search(words.Text{Title: t.Title}).Match()
	}
	return score, near
}
