// Package due reads due dates as people and models give them, and writes them
// for Bot Army and for reading aloud.
package due

import (
	"cmp"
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
	minute int  // of the day
	part   part // of the day, in place of a time: two tasks may differ in nothing else
	wait   int  // the minutes in "in 10 minutes"
}

const minutesInDay = 24 * 60

// A part of the day lasts until a minute.
type part struct {
	name string
	end  int
}

// partNamed returns the zero part for any other word.
func partNamed(word string) part {
	for _, p := range [...]part{{"morning", 12 * 60}, {"afternoon", 18 * 60}, {"evening", minutesInDay - 1}} {
		if p.name == word {
			return p
		}
	}
	return part{}
}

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
	if part := partNamed(text[n+1:]); part.end > 0 {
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
	return cmp.Or(d.part.end, minutesInDay)
}

// Overdue reports whether d is a day before today.
func (d Date) Overdue(now time.Time) bool { return !d.IsZero() && d.compareDays(dayOf(now)) < 0 }
