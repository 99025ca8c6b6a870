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
	filterPriority = &param{name: "priority", about: "Only tasks with this priority", isFilter: true, choices: priorities, synonyms: prioritySynonyms}
	filterLabel    = &param{name: "label", alias: "labels", about: "Only tasks on this list, such as shopping", isFilter: true, most: columnWidth}
	filterContext  = &param{name: "context", about: "Only tasks in this context, such as next or waiting", isFilter: true, most: columnWidth}
	filterDueOn    = &param{
		name: "due_on", alias: "due_date", isFilter: true, most: columnWidth,
		about: "Only tasks due then: tomorrow, Friday, YYYY-MM-DD, this week, next week, weekend or overdue",
	}
	filterDueBy = &param{name: "due_by", about: "As due_on, with all earlier ones too", isFilter: true, most: columnWidth}
)

const (
	usualPriority = "normal"
	anyOpenStatus = "open"
)

var (
	priorities       = []string{"low", usualPriority, "high", "urgent"}
	prioritySynonyms = map[string]string{"medium": usualPriority}
)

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
	query            *words.Query // nil for a list
	idPrefix         string       // the query, if it could be an id
	status, priority string
	label, context   string // in the forms in which they are compared
	dueOn, dueBy     due.Period
	keys             tagKeys
}

// filter reads the arguments that list and search share.
func (c *call) filter() (filter, *outcome.Failure) {
	dueOn, dueOnFailed := c.period(filterDueOn)
	dueBy, dueByFailed := c.period(filterDueBy)
	return filter{
		priority: c.args.of(filterPriority).text,
		label:    words.Tag(c.args.of(filterLabel).text),
		context:  words.Tag(c.args.of(filterContext).text),
		dueOn:    dueOn,
		dueBy:    dueBy.Until(),
		keys:     tagKeys{},
	}, cmp.Or(dueOnFailed, dueByFailed)
}

func (c *call) period(p *param) (due.Period, *outcome.Failure) {
	if !c.args.of(p).given {
		return due.Period{}, nil
	}
	period, err := due.ParsePeriod(c.args.of(p).text, time.Now())
	if err != nil {
		return period, invalid("%s %v", p.name, err)
	}
	return period, nil
}

func (f *filter) byDay() bool { return !f.dueOn.IsZero() || !f.dueBy.IsZero() }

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
	hasContext := f.context == "" || f.keys.of(t.Context) == f.context
	hasLabel := f.label == "" || slices.ContainsFunc(t.Labels, func(label string) bool { return f.keys.of(label) == f.label })
	return score, f.hasStatus(t) && hasPriority && hasContext && hasLabel && f.dueOn.Contains(t.Due) && f.dueBy.Contains(t.Due)
}

func (f *filter) hasStatus(t *botarmy.Task) bool {
	if f.status == anyOpenStatus {
		return t.Open()
	}
	return f.status == "" || f.status == sameStatus(t.Status)
}
