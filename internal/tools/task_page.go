package tools

import (
	"fmt"
	"time"

	"aipibridge/internal/botarmy"
)

var (
	pageLimit  = &param{name: "limit", about: "How many tasks to return", kind: number, most: 500, fallback: 20}
	pageOffset = &param{name: "offset", about: "How many tasks to skip", kind: number, most: 1_000_000}
)

// A taskPage is the result of a list or a search. Its exported fields are what
// structuredContent has beside the tasks.
type taskPage struct {
	Total      *int         `json:"total,omitzero"` // nil when Bot Army does not say
	NextOffset int          `json:"next_offset,omitzero"`
	Today      string       `json:"today,omitzero"`
	Due        string       `json:"due,omitzero"`
	Labels     []labelCount `json:"labels,omitempty"` // those in use, when a label found nothing
	MoreLabels int          `json:"more_labels,omitzero"`
	Incomplete bool         `json:"may_be_incomplete,omitzero"`

	tasks        []*botarmy.Task // the page's own, since render shortens them
	offset       int
	more         bool   // further tasks follow these
	noMatch      bool   // so the tasks are near misses
	missingLabel string // the label that found nothing
	description  string // the first task's, in full, when it is the only match
	now          time.Time
}

// pageSize is the limit, or fewer if so many tasks would not fit even with short titles.
// It spares Bot Army the pages that could not be shown.
func (c *call) pageSize() int {
	shortTaskBytes := 88
	if c.Grant.TextOnly {
		shortTaskBytes = 32
	}
	return min(c.number(pageLimit), c.room/shortTaskBytes)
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
	return answer{len(p.tasks) + min(len(p.Labels), mostLabels), p.render}
}

// render shrinks the page. Its first items are the tasks, and the rest the labels.
func (p *taskPage) render(items, width int) Result {
	if items < len(p.tasks) {
		p.tasks = p.tasks[:items]
		p.more = true
	}
	for _, t := range p.tasks {
		*t = shorten(*t, width)
		if p.more && !p.noMatch {
			p.NextOffset = t.Position + 1
		}
	}
	p.description = cut(p.description, width)

	labels := items - len(p.tasks)
	p.MoreLabels += len(p.Labels) - labels
	p.Labels = p.Labels[:labels]
	for i, l := range p.Labels {
		p.Labels[i].Label = cut(l.Label, min(width, fieldWidth))
	}
	return Result{Text: p.text(), Data: p}
}

func (p *taskPage) text() string {
	if p.missingLabel == whichLabels {
		return p.labelsInUse()
	}
	const usualLineBytes = 128
	text := make([]byte, 0, usualLineBytes*len(p.tasks))
	if p.Today != "" {
		text = fmt.Appendf(text, "Today is %s. Due %s.\n", p.Today, p.Due)
	}
	text = append(text, p.heading()...)
	for i, t := range p.tasks {
		text = appendTask(append(text, "\n- "...), t, p.now)
		if i == 0 && p.description != "" {
			text = append(text, "\n  "+oneLine(p.description)...)
		} else if t.Description != "" {
			text = append(text, "\n  "+t.Description...)
		}
	}
	if p.NextOffset > 0 {
		text = fmt.Appendf(text, "\nFor more, repeat the call with offset %d.", p.NextOffset)
	}
	if p.missingLabel != "" {
		text = append(text, "\n"+p.labelsInUse()...)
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
