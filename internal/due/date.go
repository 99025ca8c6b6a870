// Package due reads days, times and periods as people and models give them, and
// writes them for Bot Army and for reading aloud.
package due

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// A Date is a day of the calendar, in no time zone, with or without a time of
// day. The zero Date is no date, and each of its formats is empty.
type Date struct {
	day  time.Time // its midnight in UTC, where every day has 24 hours
	time string    // "15:00", a part of the day such as "morning", or ""
}

const clockLayout = "15:04"

var storedTime = regexp.MustCompile(`^(?:(?:[01]\d|2[0-3]):[0-5]\d|morning|afternoon|evening)$`)

// DayOf returns the day on which t falls in its own time zone.
func DayOf(t time.Time) Date {
	year, month, day := t.Date()
	return Date{day: time.Date(year, month, day, 0, 0, 0, 0, time.UTC)}
}

func minuteOf(t time.Time) Date { return DayOf(t).at(t.Format(clockLayout)) }

func (d Date) at(time string) Date { return Date{d.day, time} }

func (d Date) plus(days int) Date { return Date{day: d.day.AddDate(0, 0, days)} }

// Time returns "15:00", "morning" or "".
func (d Date) Time() string { return d.time }

// partsOfDay has the first and the last minute of each, and of the whole day.
var partsOfDay = map[string][2]string{
	"":          {"00:00", "23:59"},
	"morning":   {"00:00", "11:59"},
	"afternoon": {"12:00", "17:59"},
	"evening":   {"18:00", "23:59"},
}

// lastMinute sorts as text.
func (d Date) lastMinute() string { return cmp.Or(partsOfDay[d.time][1], d.time) }

// ParseStored reads Bot Army's due_date field or the value of a Due line, and
// reports whether it could. Of a timestamp it keeps only the day.
func ParseStored(text string) (Date, bool) {
	text = strings.TrimSpace(text)
	iso := text[:min(len(text), len(time.DateOnly))]
	rest := strings.TrimPrefix(text, iso+" ")
	day, err := time.Parse(time.DateOnly, iso)
	switch {
	case err != nil:
		return Date{}, false
	case rest != "" && storedTime.MatchString(rest):
		return Date{day, strings.Clone(rest)}, true // a part of the text would keep all of it in memory
	case text == iso, timestamp.MatchString(text):
		return Date{day: day}, true
	}
	return Date{}, false
}

// IsZero reports whether d is no date.
func (d Date) IsZero() bool { return d.day.IsZero() }

// SameDay ignores the times.
func (d Date) SameDay(other Date) bool { return d.day.Equal(other.day) }

// Compare orders dates by their last minute, so a day without a time comes after
// that day's times.
func (d Date) Compare(other Date) int {
	return cmp.Or(d.day.Compare(other.day), cmp.Compare(d.lastMinute(), other.lastMinute()))
}

// Before reports whether d has passed at the time t.
func (d Date) Before(t time.Time) bool {
	if today := DayOf(t); !d.SameDay(today) {
		return d.day.Before(today.day)
	}
	return d.Compare(minuteOf(t)) < 0
}
