package tools

import (
	"fmt"
	"strings"
)

// fieldWidth holds any title that Bot Army can store.
const fieldWidth = 4 * columnWidth

type shownTask struct {
	taskFields
	Excerpt string `json:"excerpt,omitzero"`
}

type shownPage struct {
	Tasks      []shownTask `json:"tasks"`
	Total      *int        `json:"total,omitzero"`
	NextOffset int         `json:"next_offset,omitzero"`
	Incomplete bool        `json:"may_be_incomplete,omitzero"`
}

func (p *page) answer() answer {
	return answer{items: len(p.tasks), width: fieldWidth, render: p.render}
}

func (p *page) render(count, width int) Result {
	shown := shownPage{Tasks: make([]shownTask, count), Total: p.total, Incomplete: p.caveats != ""}
	var text strings.Builder
	text.Grow(128 * (count + 1))
	p.writeHeading(&text, count)
	for i := range shown.Tasks {
		task := &shown.Tasks[i]
		task.taskFields = p.tasks[i].within(width)
		if p.excerpts {
			task.Excerpt = cut(excerpt(p.tasks[i].description), width)
		}
		task.writeLine(&text)
	}
	if p.more || count < len(p.tasks) {
		shown.NextOffset = p.offset + count
		fmt.Fprintf(&text, "\nFor more, call again with offset %d.", shown.NextOffset)
	}
	text.WriteString(p.caveats)
	return Result{Text: text.String(), Data: &shown}
}

func (p *page) writeHeading(text *strings.Builder, count int) {
	switch {
	case count == 0 && p.offset == 0:
		text.WriteString("No tasks.")
	case count == 0:
		fmt.Fprintf(text, "No tasks from offset %d on.", p.offset)
	case p.total == nil:
		fmt.Fprintf(text, "Tasks %d to %d:", p.offset+1, p.offset+count)
	default:
		fmt.Fprintf(text, "Tasks %d to %d of %d:", p.offset+1, p.offset+count, *p.total)
	}
}

// within cuts each field, and the labels together, to the width.
func (t taskFields) within(width int) taskFields {
	const uuidWidth = 36
	t.ID = cut(t.ID, max(width, uuidWidth))
	for _, field := range []*string{&t.Title, &t.Status, &t.Priority, &t.Context, &t.DueDate} {
		*field = cut(*field, width)
	}
	for i, label := range t.Labels {
		if width -= len(label) + 1; width < 0 {
			t.Labels = append(t.Labels[:i:i], cutMark)
			break
		}
	}
	return t
}

// writeLine writes "- TITLE (status, priority, context, labels, due DATE) id ID".
func (t *shownTask) writeLine(text *strings.Builder) {
	add := func(before, field string) {
		text.WriteString(before)
		text.WriteString(oneLine(field))
	}
	add("\n- ", t.Title)
	separator := " ("
	detail := func(label, field string) {
		if field != "" {
			text.WriteString(separator)
			add(label, field)
			separator = ", "
		}
	}
	detail("", t.Status)
	detail("", t.Priority)
	detail("", t.Context)
	for _, label := range t.Labels {
		detail("", label)
	}
	detail("due ", t.DueDate)
	if separator == ", " {
		text.WriteByte(')')
	}
	add(" id ", t.ID)
	if t.Excerpt != "" {
		add("\n  ", t.Excerpt)
	}
}
