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

// partsOfDay has the first and the last minute of each, and of the whole day.
var partsOfDay = map[string][2]string{
	"":          {"00:00", "23:59"},
	"morning":   {"00:00", "11:59"},
	"afternoon": {"12:00", "17:59"},
	"evening":   {"18:00", "23:59"},
}

// Minutes sort as text.
func (d Date) firstMinute() string { return cmp.Or(partsOfDay[d.time][0], d.time) }
func (d Date) lastMinute() string  { return cmp.Or(partsOfDay[d.time][1], d.time) }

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

// ISO returns the day, as in "2027-01-08".
func (d Date) ISO() string { return string(d.AppendISO(nil)) }

// AppendISO appends what ISO returns.
func (d Date) AppendISO(to []byte) []byte {
	// Go writes RFC 3339 several times faster than any other layout.
	full := d.appendDay(to, time.RFC3339)
	return full[:min(len(full), len(to)+len(time.DateOnly))]
}

// Time returns "15:00", "morning" or "".
func (d Date) Time() string { return d.time }

// String returns "2027-01-08", "2027-01-08 15:00" or "2027-01-08 morning", which
// ParseStored reads back.
func (d Date) String() string { return string(d.appendTime(d.AppendISO(nil))) }

// InWords returns the long form: "Friday 8 January 2027 15:00".
func (d Date) InWords() string {
	return string(d.appendTime(d.appendDay(nil, "Monday 2 January 2006")))
}

// AppendSpoken appends the short form: "today 15:00", "tomorrow morning" or
// "Fri 8 Jan", with the year when it is not this one.
func (d Date) AppendSpoken(to []byte, now time.Time) []byte {
	const day = 24 * time.Hour
	switch d.day.Sub(DayOf(now).day) {
	case -day:
		to = append(to, "yesterday"...)
	case 0:
		to = append(to, "today"...)
	case day:
		to = append(to, "tomorrow"...)
	default:
		to = d.appendDay(to, "Mon 2 Jan")
		if d.day.Year() != now.Year() {
			to = d.appendDay(to, " 2006")
		}
	}
	return d.appendTime(to)
}

func (d Date) appendDay(to []byte, layout string) []byte {
	if d.IsZero() {
		return to
	}
	return d.day.AppendFormat(to, layout)
}

func (d Date) appendTime(to []byte) []byte {
	if d.time == "" {
		return to
	}
	return append(append(to, ' '), d.time...)
}
