package tools

import (
	"strings"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/due"
)

// fieldWidth holds any title that Bot Army can store, in bytes.
const fieldWidth = 4 * columnWidth

// shorten cuts each field, and the labels together, to the width.
func shorten(t botarmy.Task, width int) botarmy.Task {
	const uuidWidth = 36
	width = min(width, fieldWidth)
	t.ID = cut(t.ID, max(width, uuidWidth))
	for _, field := range [...]*string{&t.Title, &t.Status, &t.Priority, &t.Context, &t.Description} {
		*field = cut(*field, width)
	}
	for i, label := range t.Labels {
		width -= len(label) + 1
		if width < 0 {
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
	if day := completedOn(t); !day.IsZero() {
		to = append(to, " "+day.Spoken(now)...)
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
		name := "due "
		if t.Due.Before(now) && t.Open() { // a model may not know the date
			name = "overdue since "
		}
		detail(name, t.Due.Spoken(now))
	}
	if t.Context != "" && t.Context != "inbox" && !strings.HasPrefix(t.Status, t.Context+"_") {
		detail("context ", t.Context)
	}
	name := "labels "
	if len(t.Labels) == 1 {
		name = "label "
	}
	for _, label := range t.Labels {
		detail(name, label)
		name = ""
	}
	if separator == ", " {
		to = append(to, ')')
	}
	return append(append(to, " id "...), oneLine(shortID(t.ID))...)
}

// completedOn returns the day in the bridge's time zone, or no date.
func completedOn(t *botarmy.Task) due.Date {
	if !t.Completed() || t.LastCompleted().IsZero() {
		return due.Date{}
	}
	return due.DayOf(t.LastCompleted().Local())
}
