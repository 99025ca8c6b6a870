// Package due reads due dates as people and models give them, and writes them
// for Bot Army and for reading aloud.
package due

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A Date is a day of the calendar, in no time zone, with or without a time of
// day. The zero Date is no date.
type Date struct {
	year   int
	month  time.Month
	day    int
	timed  bool
	minute int    // of the day
	part   string // of the day, in place of a time: two tasks may differ in nothing else
	wait   int    // the minutes in "in 10 minutes"
}

const minutesInDay = 24 * 60

// endOfPart gives the minute by which each part of the day is over.
var endOfPart = map[string]int{"morning": 12 * 60, "afternoon": 18 * 60, "evening": minutesInDay - 1, "": minutesInDay}

func dayOf(t time.Time) Date {
	year, month, day := t.Date()
	return Date{year: year, month: month, day: day}
}

func minuteOf(t time.Time) Date { return dayOf(t).at(t.Hour()*60 + t.Minute()) }

func (d Date) at(minute int) Date {
	d.timed, d.minute = true, minute
	return d
}

// midnight is in UTC, where every day has 24 hours.
func (d Date) midnight() time.Time { return time.Date(d.year, d.month, d.day, 0, 0, 0, 0, time.UTC) }

func (d Date) plus(days int) Date { return dayOf(d.midnight().AddDate(0, 0, days)) }

func (d Date) weekday() time.Weekday { return d.midnight().Weekday() }

// ParseStored reads Bot Army's due_date field or the value of a Due line. Of a
// timestamp with a zone it keeps only the day.
func ParseStored(text string) (Date, bool) {
	text = strings.TrimSpace(text)
	n := len(time.DateOnly)
	if len(text) < n {
		return Date{}, false
	}
	t, err := time.Parse(time.DateOnly, text[:n])
	if err != nil {
		return Date{}, false
	}
	if len(text) == n {
		return dayOf(t), true
	}
	if part, ok := strings.CutPrefix(text[n:], " "); ok && endOfPart[part] > 0 {
		d := dayOf(t)
		d.part = part
		return d, true
	}
	if clock, err := time.Parse(" 15:04", text[n:]); err == nil {
		return dayOf(t).at(minuteOf(clock).minute), true
	}
	if timestamp.MatchString(strings.ToLower(text)) {
		return dayOf(t), true
	}
	return Date{}, false
}

// IsZero reports whether d is no date.
func (d Date) IsZero() bool { return d == Date{} }

// Compare orders dates by day, then by time. A day without a time comes after
// that day's times, since it lasts until the day ends.
func (d Date) Compare(other Date) int {
	return cmp.Or(d.compareDays(other), cmp.Compare(d.deadline(), other.deadline()))
}

// OnOrBefore compares only the days. No date is not before any.
func (d Date) OnOrBefore(other Date) bool { return !d.IsZero() && d.compareDays(other) <= 0 }

func (d Date) compareDays(other Date) int {
	return cmp.Or(cmp.Compare(d.year, other.year), cmp.Compare(d.month, other.month), cmp.Compare(d.day, other.day))
}

func (d Date) deadline() int {
	if d.timed {
		return d.minute
	}
	return endOfPart[d.part]
}

// ISO returns the day, as in "2027-01-08". Like the other formats, it is empty for no date.
func (d Date) ISO() string { return d.format(time.DateOnly) }

// String returns "2027-01-08", "2027-01-08 15:00" or "2027-01-08 morning", which
// ParseStored reads back.
func (d Date) String() string { return d.ISO() + d.timeOfDay(" ", " ") }

// Key is the same for the retries of a write. It is String, except that "in 10
// minutes" stays the same while the clock moves on.
func (d Date) Key() string {
	if d.wait > 0 {
		return fmt.Sprintf("in %d minutes", d.wait)
	}
	return d.String()
}

// Spoken returns a short form for lists: "today 15:00", "tomorrow" or "Fri 8 Jan",
// with the year when it is not this one.
func (d Date) Spoken(now time.Time) string {
	today, layout := dayOf(now), "Mon 2 Jan"
	for i, name := range []string{"yesterday", "today", "tomorrow"} {
		if d.compareDays(today.plus(i-1)) == 0 {
			return name + d.timeOfDay(" ", " in the ")
		}
	}
	if d.year != today.year {
		layout += " 2006"
	}
	return d.format(layout) + d.timeOfDay(" ", " in the ")
}

// InWords returns the form that confirms a new task: "Friday 8 January 2027 at
// 15:00". It points out a day in the past, which a model that does not know the
// date may have sent.
func (d Date) InWords(now time.Time) string {
	words := d.format("Monday 2 January 2006") + d.timeOfDay(" at ", " in the ")
	if d.OnOrBefore(dayOf(now).plus(-1)) {
		words += ", in the past"
	}
	return words
}

func (d Date) format(layout string) string {
	if d.IsZero() {
		return ""
	}
	return d.midnight().Format(layout)
}

func (d Date) timeOfDay(beforeClock, beforePart string) string {
	switch {
	case d.timed:
		return fmt.Sprintf("%s%02d:%02d", beforeClock, d.minute/60, d.minute%60)
	case d.part != "":
		return beforePart + d.part
	}
	return ""
}
