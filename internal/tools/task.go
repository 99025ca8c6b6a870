package tools

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A task is as much of Bot Army's task as may leave: its tenant and user stay home.
type task struct {
	id, title, status, priority, context, dueDate string
	labels                                        []string
	description                                   string
}

// shorten leaves an excerpt of the description, and cuts each field, and the labels
// together, to the width.
func (t *task) shorten(width int) {
	const uuidWidth = 36
	t.id = cut(t.id, max(width, uuidWidth))
	if t.description != "" {
		t.description = excerpt(t.description)
	}
	for _, field := range []*string{&t.title, &t.status, &t.priority, &t.context, &t.dueDate, &t.description} {
		*field = cut(*field, width)
	}
	for i, label := range t.labels {
		if width -= len(label) + 1; width < 0 {
			t.labels = append(t.labels[:i:i], cutMark)
			break
		}
	}
}

const excerptWidth = 160

// excerpt is the start of a description, without the block that every task has.
func excerpt(description string) string {
	description, _, _ = strings.Cut(description, "## Verification")
	return oneLine(cut(strings.TrimSpace(description), excerptWidth))
}

// writeLine writes "- TITLE (status, priority, context, labels, due DATE) id ID".
func (t *task) writeLine(text *strings.Builder) {
	add := func(before, field string) {
		text.WriteString(before)
		text.WriteString(oneLine(field))
	}
	add("\n- ", t.title)
	separator := " ("
	detail := func(label, field string) {
		if field != "" {
			text.WriteString(separator)
			add(label, field)
			separator = ", "
		}
	}
	detail("", t.status)
	detail("", t.priority)
	detail("", t.context)
	for _, label := range t.labels {
		detail("", label)
	}
	detail("due ", t.dueDate)
	if separator == ", " {
		text.WriteByte(')')
	}
	add(" id ", t.id)
	if t.description != "" {
		add("\n  ", t.description)
	}
}

func (t *task) appendJSON(to []byte) []byte {
	add := func(before, field string) {
		to, _ = jsontext.AppendQuote(append(to, before...), field) // the decoder has checked the UTF-8
	}
	optional := func(before, field string) {
		if field != "" {
			add(before, field)
		}
	}
	add(`{"id":`, t.id)
	add(`,"title":`, t.title)
	optional(`,"status":`, t.status)
	optional(`,"priority":`, t.priority)
	optional(`,"context":`, t.context)
	if len(t.labels) > 0 {
		add(`,"labels":[`, t.labels[0])
		for _, label := range t.labels[1:] {
			add(",", label)
		}
		to = append(to, ']')
	}
	optional(`,"due_date":`, t.dueDate)
	optional(`,"excerpt":`, t.description)
	return append(to, '}')
}
