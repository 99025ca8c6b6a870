package tools

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/due"
)

var (
	pageLimit  = &param{name: "limit", about: "How many tasks to return", kind: number, least: 1, most: 500, fallback: 20}
	pageOffset = &param{name: "offset", about: "How many tasks to skip", kind: number, most: 1_000_000}
)

// A taskPage is the result of a list or a search.
type taskPage struct {
	filter      filter
	tasks       []*botarmy.Task
	offset      int
	total       *int         // nil when Bot Army does not say
	more        bool         // further tasks follow these
	noMatch     bool         // so the tasks are near misses
	labels      []labelCount // those in use, when a label found nothing
	description string       // the first task's, in full, when it is the only match
	incomplete  bool
}

// leastBytes is a lower bound on what a task adds to the response.
func (c *call) leastBytes(t *botarmy.Task) int {
	title := min(len(t.Title), fieldWidth)
	size := title + len(`\n-  id 7f3c2a10`)
	if c.Grant.TextOnly {
		return size
	}
	size += title + len(`{"id":"7f3c2a10-5b1e-4c6d-9a42-0c1d2e3f4a5b","title":""}`)
	for _, field := range [...]string{t.Status, t.Priority, t.Context} {
		if field != "" {
			size += len(`,"status":""`) + min(len(field), readableWidth)
		}
	}
	return size
}

// showPage warns of tasks that may be missing, for the reason in gap or because they could not be read.
func (c *call) showPage(p *taskPage, gap string, unreadable int) answer {
	if gap != "" {
		c.warn("This may be incomplete: %s.", gap)
	}
	if unreadable > 0 {
		c.warn("This may be incomplete: %s could not be read.", counted(unreadable, "task"))
	}
	p.incomplete = gap != "" || unreadable > 0

	// Starting from the tasks that could fit saves encoding a long page in vain.
	count := 0
	for room := c.room; count < len(p.tasks) && room > 0; count++ {
		room -= c.leastBytes(p.tasks[count])
	}
	const mostLabels = 50
	return answer{items: count + min(len(p.labels), mostLabels), width: max(fieldWidth, len(p.description)), render: p.render}
}

// A shownPage is as much of a page as a result has room for, with each text cut to its width.
type shownPage struct {
	tasks       []botarmy.Task
	noMatch     bool
	description string
	now         time.Time
	summary     pageSummary
}

// A pageSummary is what structuredContent has beside the tasks.
type pageSummary struct {
	Total      *int         `json:"total,omitzero"`
	NextOffset int          `json:"next_offset,omitzero"`
	Today      string       `json:"today,omitzero"`
	Due        string       `json:"due,omitzero"`
	Labels     []labelCount `json:"labels,omitzero"`
	MoreLabels int          `json:"more_labels,omitzero"`
	Incomplete bool         `json:"may_be_incomplete,omitzero"`
}

// render takes the tasks as its first items, and the labels as the rest.
func (p *taskPage) render(items, width int) Result {
	count := min(items, len(p.tasks))
	s := &shownPage{tasks: make([]botarmy.Task, count), noMatch: p.noMatch, description: cut(p.description, width), now: time.Now()}
	s.summary = pageSummary{Total: p.total, MoreLabels: len(p.labels) - (items - count), Incomplete: p.incomplete}
	for i := range count {
		s.tasks[i] = shorten(*p.tasks[i], width)
	}
	for _, l := range p.labels[:items-count] {
		s.summary.Labels = append(s.summary.Labels, labelCount{cut(l.Label, width), l.Tasks})
	}
	more := p.more || count < len(p.tasks)
	if more && count > 0 && !p.noMatch {
		s.summary.NextOffset = p.tasks[count-1].Position + 1
	}

	const usualLineBytes = 96
	text := make([]byte, 0, usualLineBytes*(count+1))
	if p.filter.byDay() { // a model may have no clock
		s.summary.Today = due.DayOf(s.now).InWords()
		s.summary.Due = strings.TrimSpace(p.filter.dueOn.InWords() + " " + p.filter.dueBy.InWords())
		text = fmt.Appendf(text, "Today is %s. Due %s.\n", s.summary.Today, s.summary.Due)
	}
	if p.noMatch && p.filter.label == whichLabels {
		s.summary.Total = nil
	} else {
		text = s.appendTasks(append(text, p.heading(count)...))
	}
	if p.noMatch && p.filter.label != "" {
		text = s.appendLabelCounts(text)
	}
	return Result{Text: strings.TrimPrefix(string(text), "\n"), Data: s}
}

func (p *taskPage) heading(count int) string {
	first, last := p.offset+1, p.offset+count
	switch {
	case p.noMatch && count > 0:
		return "No tasks match. Near misses:"
	case p.noMatch:
		return "No tasks match."
	case last == 0:
		return "No tasks."
	case count == 0:
		return fmt.Sprintf("No tasks from offset %d on.", p.offset)
	case p.total == nil:
		return fmt.Sprintf("Tasks %d to %d:", first, last)
	case count == *p.total:
		return counted(count, "task") + ":"
	}
	return fmt.Sprintf("Tasks %d to %d of %d:", first, last, *p.total)
}

func (s *shownPage) appendTasks(text []byte) []byte {
	for i := range s.tasks {
		text = appendTask(append(text, "\n- "...), &s.tasks[i], s.now)
		description := s.tasks[i].Description
		if i == 0 && s.description != "" {
			description = oneLine(s.description)
		}
		if description != "" {
			text = append(append(text, "\n  "...), description...)
		}
	}
	if s.summary.NextOffset > 0 {
		text = fmt.Appendf(text, "\nFor more, repeat the call with offset %d.", s.summary.NextOffset)
	}
	return text
}

func (s *shownPage) appendLabelCounts(text []byte) []byte {
	var items []string
	for _, l := range s.summary.Labels {
		items = append(items, fmt.Sprintf("%s (%d)", oneLine(l.Label), l.Tasks))
	}
	if s.summary.MoreLabels > 0 {
		items = append(items, fmt.Sprint(s.summary.MoreLabels, " not shown"))
	}
	return fmt.Appendf(text, "\nLabels of open tasks: %s.", cmp.Or(strings.Join(items, ", "), "none"))
}

// AppendJSON writes the tasks by hand, since reflection makes a list markedly slower.
func (s *shownPage) AppendJSON(to []byte) []byte {
	to = append(to, `{"tasks":[`...)
	if s.noMatch && len(s.tasks) > 0 {
		to = append(to, `],"near_misses":[`...)
	}
	for i := range s.tasks {
		if i > 0 {
			to = append(to, ',')
		}
		to = appendMembers(to, &s.tasks[i], s.now)
		if i == 0 && s.description != s.tasks[0].Description {
			to = appendMember(to, `,"description":`, s.description)
		}
		to = append(to, '}')
	}
	return addMembers(append(to, "]}"...), &s.summary)
}
