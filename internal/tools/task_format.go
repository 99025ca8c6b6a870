package tools

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/botarmy"
)

// shorten cuts each field, and the labels together, to the width.
func shorten(t botarmy.Task, width int) botarmy.Task {
	const uuidWidth = 36
	width = min(width, fieldWidth)
	t.ID = cut(t.ID, max(width, uuidWidth))
	for _, field := range [...]*string{&t.Title, &t.Status, &t.Priority, &t.Context, &t.Description} {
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

// appendTask writes a task for reading aloud, without what goes without saying:
// "Oil the gate (urgent, due tomorrow, context next, labels home, diy) id 7f3c2a10".
func appendTask(to []byte, t *botarmy.Task, now time.Time) []byte {
	to = append(to, oneLine(t.Title)...)
	separator := " ("
	detail := func(name, value string) {
		to = append(append(append(to, separator...), name...), oneLine(value)...)
		separator = ", "
	}
	if status := sameStatus(t.Status); status != "" && status != "active" {
		detail("", strings.ReplaceAll(status, "_", " "))
	}
	switch t.Priority {
	case "", usualPriority:
	case "urgent":
		detail("", t.Priority)
	default:
		detail("", t.Priority)
		to = append(to, " priority"...)
	}
	if !t.Due.IsZero() {
		if t.Open() && t.Due.Overdue(now) { // a model may not know the date
			detail("overdue since ", "")
		} else {
			detail("due ", "")
		}
		to = t.Due.AppendSpoken(to, now)
	}
	if t.Context != "" && t.Context != "inbox" && !strings.HasPrefix(t.Status, t.Context+"_") {
		detail("context ", t.Context)
	}
	for i, label := range t.Labels {
		switch {
		case i > 0:
			detail("", label)
		case len(t.Labels) > 1:
			detail("labels ", label)
		default:
			detail("label ", label)
		}
	}
	if separator == ", " {
		to = append(to, ')')
	}
	return append(append(to, " id "...), oneLine(shortID(t.ID))...)
}

// appendMembers writes a task's part of structuredContent, without braces.
func appendMembers(to []byte, t *botarmy.Task) []byte {
	to = appendQuoted(to, `"id":`, t.ID)
	to = appendQuoted(to, `,"title":`, t.Title)
	to = appendMember(to, `,"status":`, t.Status)
	to = appendMember(to, `,"priority":`, t.Priority)
	to = appendMember(to, `,"context":`, t.Context)
	if len(t.Labels) > 0 {
		to = appendQuoted(to, `,"labels":[`, t.Labels[0])
		for _, label := range t.Labels[1:] {
			to = appendQuoted(to, ",", label)
		}
		to = append(to, ']')
	}
	if !t.Due.IsZero() {
		to = append(t.Due.AppendISO(append(to, `,"due_date":"`...)), '"')
	}
	if t.Due.HasTime() {
		to = append(t.Due.AppendTime(append(to, `,"due_time":"`...)), '"')
	}
	return appendMember(to, `,"excerpt":`, t.Description)
}

// appendMember leaves out a member that is empty.
func appendMember(to []byte, name, value string) []byte {
	if value == "" {
		return to
	}
	return appendQuoted(to, name, value)
}

func appendQuoted(to []byte, before, value string) []byte {
	to, _ = jsontext.AppendQuote(append(to, before...), value) // invalid UTF-8 is replaced
	return to
}
