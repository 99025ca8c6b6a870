package due

import (
	"fmt"
	"time"
)

// Every format is empty for no date. The Append methods are for lists, and allocate nothing.

// ISO returns the day, as in "2027-01-08".
func (d Date) ISO() string { return string(d.AppendISO(nil)) }

// AppendISO appends what ISO returns.
func (d Date) AppendISO(to []byte) []byte { return d.appendDay(to, time.DateOnly) }

// HasTime reports whether d has a time or a part of the day.
func (d Date) HasTime() bool { return d.timed || d.part.end > 0 }

// AppendTime appends "15:00", "morning" or nothing.
func (d Date) AppendTime(to []byte) []byte { return d.appendTime(to, "", "") }

// String returns "2027-01-08", "2027-01-08 15:00" or "2027-01-08 morning", which
// ParseStored reads back.
func (d Date) String() string { return string(d.appendTime(d.AppendISO(nil), " ", " ")) }

// Key is the same for the retries of a write. It is String, except that "in 10
// minutes" stays the same while the clock moves on.
func (d Date) Key() string {
	if d.wait > 0 {
		return fmt.Sprintf("in %d minutes", d.wait)
	}
	return d.String()
}

// AppendSpoken appends a short form: "today 15:00", "tomorrow" or "Fri 8 Jan", with
// the year when it is not this one.
func (d Date) AppendSpoken(to []byte, now time.Time) []byte {
	today := dayOf(now)
	switch days := (d.midnight().Unix() - today.midnight().Unix()) / (minutesInDay * 60); {
	case -1 <= days && days <= 1:
		to = append(to, [...]string{"yesterday", "today", "tomorrow"}[days+1]...)
	case d.year == today.year:
		to = d.appendDay(to, "Mon 2 Jan")
	default:
		to = d.appendDay(to, "Mon 2 Jan 2006")
	}
	return d.appendTime(to, " ", " in the ")
}

// InWords returns the form that confirms a new task: "Friday 8 January 2027 at
// 15:00". It points out a day in the past, which a model that does not know the
// date may have sent.
func (d Date) InWords(now time.Time) string {
	words := string(d.appendTime(d.appendDay(nil, "Monday 2 January 2006"), " at ", " in the "))
	if d.Overdue(now) {
		words += ", in the past"
	}
	return words
}

func (d Date) appendDay(to []byte, layout string) []byte {
	if d.IsZero() {
		return to
	}
	return d.midnight().AppendFormat(to, layout)
}

func (d Date) appendTime(to []byte, beforeClock, beforePart string) []byte {
	switch {
	case d.timed:
		return time.Time{}.Add(time.Duration(d.minute)*time.Minute).AppendFormat(append(to, beforeClock...), "15:04")
	case d.HasTime():
		return append(append(to, beforePart...), d.part.name...)
	}
	return to
}
