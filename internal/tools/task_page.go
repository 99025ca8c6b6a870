package tools

import (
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
	pageSummary
	filter      filter
	tasks       []*botarmy.Task
	offset      int
	more        bool   // further tasks follow these
	noMatch     bool   // so the tasks are near misses
	description string // the first task's, in full, when it is the only match
	width       int    // of each text, in bytes
	now         time.Time
}

// A pageSummary is what structuredContent has beside the tasks.
type pageSummary struct {
	Total      *int         `json:"total,omitzero"` // nil when Bot Army does not say
	NextOffset int          `json:"next_offset,omitzero"`
	Today      string       `json:"today,omitzero"`
	Due        string       `json:"due,omitzero"`
	Labels     []labelCount `json:"labels,omitempty"` // those in use, when a label found nothing
	MoreLabels int          `json:"more_labels,omitzero"`
	Incomplete bool         `json:"may_be_incomplete,omitzero"`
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
	p.Incomplete = gap != "" || unreadable > 0
	p.now = time.Now()
	if p.filter.byDay() { // a model may have no clock
		p.Today = due.DayOf(p.now).InWords()
		p.Due = strings.TrimSpace(p.filter.dueOn.InWords() + " " + p.filter.dueBy.InWords())
	}

	// Starting from the tasks that could fit saves encoding a long page in vain.
	count := 0
	for room := c.room; count < len(p.tasks) && room > 0; count++ {
		room -= c.leastBytes(p.tasks[count])
	}
	const mostLabels = 50
	return answer{items: count + min(len(p.Labels), mostLabels), width: max(fieldWidth, len(p.description)), render: p.render}
}

// render shows a part of the page. Its first items are the tasks, and the rest the labels.
func (p *taskPage) render(items, width int) Result {
	count := min(items, len(p.tasks))
	shown := *p
	shown.tasks = p.tasks[:count]
	shown.width = width
	shown.description = cut(p.description, width)
	shown.Labels = nil
	for _, l := range p.Labels[:items-count] {
		shown.Labels = append(shown.Labels, labelCount{cut(l.Label, width), l.Tasks})
	}
	shown.MoreLabels = len(p.Labels) - len(shown.Labels)
	more := p.more || count < len(p.tasks)
	if more && count > 0 && !p.noMatch {
		shown.NextOffset = p.tasks[count-1].Position + 1
	}
	return Result{Text: shown.text(), Data: &shown}
}

func (p *taskPage) text() string {
	if p.noMatch && p.filter.label == whichLabels {
		return labelsInUse(p.Labels, p.MoreLabels)
	}
	const usualLineBytes = 96
	text := make([]byte, 0, usualLineBytes*(len(p.tasks)+1))
	if p.Today != "" {
		text = fmt.Appendf(text, "Today is %s. Due %s.\n", p.Today, p.Due)
	}
	text = append(text, p.heading()...)
	for i := range p.tasks {
		t := shorten(*p.tasks[i], p.width)
		text = appendTask(append(text, "\n- "...), &t, p.now)
		if i == 0 && p.description != "" {
			t.Description = oneLine(p.description)
		}
		if t.Description != "" {
			text = append(append(text, "\n  "...), t.Description...)
		}
	}
	if p.NextOffset > 0 {
		text = fmt.Appendf(text, "\nFor more, repeat the call with offset %d.", p.NextOffset)
	}
	if p.noMatch && p.filter.label != "" {
		return string(text) + "\n" + labelsInUse(p.Labels, p.MoreLabels)
	}
	return string(text)
}

func (p *taskPage) heading() string {
	count := len(p.tasks)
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
	case p.Total == nil:
		return fmt.Sprintf("Tasks %d to %d:", first, last)
	case count == *p.Total:
		return counted(count, "task") + ":"
	}
	return fmt.Sprintf("Tasks %d to %d of %d:", first, last, *p.Total)
}
