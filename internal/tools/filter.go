package tools

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/due"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools/words"
)

var (
	filterPriority = &param{name: "priority", about: "Only tasks with this priority", isFilter: true, choices: priorities}
	filterLabel    = &param{name: "label", alias: "labels", about: "Only tasks on this list, such as shopping", isFilter: true, most: columnWidth}
	filterContext  = &param{name: "context", about: "Only tasks in this context, such as next or waiting", isFilter: true, most: columnWidth}
	filterDueOn    = &param{
		name: "due_on", alias: "due_date", isFilter: true,
		about: "Only tasks due then: tomorrow, Friday, YYYY-MM-DD, this week, next week, weekend or overdue",
	}
	filterDueBy = &param{name: "due_by", about: "As due_on, with all earlier ones too", isFilter: true}
)

const (
	usualPriority = "normal"
	anyOpenStatus = "open"
)

var priorities = []string{"low", usualPriority, "high", "urgent"}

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
	query            *words.Query // nil for any words
	idPrefix         string       // the query, if it could be an id
	substring        string       // for Bot Army's own search; "" for a list
	status, priority string
	label, context   string     // as tag returns them
	period           due.Period // of the due date
	tags             map[string]string
}

// read adds the arguments that list and search share.
func (f *filter) read(c *call) *outcome.Failure {
	dueOn, err := due.ParsePeriod(c.text(filterDueOn), time.Now())
	if err != nil {
		return invalid("due_on %v", err)
	}
	dueBy, err := due.ParsePeriod(c.text(filterDueBy), time.Now())
	if err != nil {
		return invalid("due_by %v", err)
	}
	f.period = dueOn.Until(dueBy)
	f.priority = c.text(filterPriority)
	f.label = words.Tag(c.text(filterLabel))
	f.context = words.Tag(c.text(filterContext))
	f.tags = map[string]string{}
	return nil
}

// tag is words.Tag with a cache, since thousands of tasks share a few labels and contexts.
func (f *filter) tag(text string) string {
	if _, cached := f.tags[text]; !cached {
		f.tags[text] = words.Tag(text)
	}
	return f.tags[text]
}

// match says whether a task is what was asked for, and how well it has the query's words.
func (f *filter) match(t *botarmy.Task) (score words.Score, match bool) {
	if f.query != nil {
		score = f.query.Search(words.Text{Title: t.Title, Context: t.Context, Description: t.Description, Labels: t.Labels})
		hasID := f.idPrefix != "" && strings.HasPrefix(t.ID, f.idPrefix)
		if !score.Match() && !hasID {
			return score, false
		}
	}
	hasPriority := f.priority == "" || strings.EqualFold(f.priority, cmp.Or(t.Priority, usualPriority))
	hasContext := f.context == "" || f.tag(t.Context) == f.context
	hasLabel := f.label == "" || slices.ContainsFunc(t.Labels, func(label string) bool { return f.tag(label) == f.label })
	return score, f.hasStatus(t) && hasPriority && hasContext && hasLabel && f.period.Contains(t.Due)
}

func (f *filter) hasStatus(t *botarmy.Task) bool {
	if f.status == anyOpenStatus {
		return t.Open()
	}
	return f.status == "" || f.status == sameStatus(t.Status)
}
