package due

import (
	"strings"
	"time"
)

// ISO returns the day, as in "2027-01-08".
func (d Date) ISO() string {
	// Go writes RFC 3339 several times faster than any other layout.
	day, _, _ := strings.Cut(d.format(time.RFC3339), "T")
	return day
}

// String returns "2027-01-08", "2027-01-08 15:00" or "2027-01-08 morning", which
// ParseStored reads back.
func (d Date) String() string { return d.format(time.DateOnly) }

// InWords returns the long form: "Friday 8 January 2027 15:00".
func (d Date) InWords() string { return d.format("Monday 2 January 2006") }

// Spoken returns the short form: "today 15:00", "tomorrow morning" or "Fri 8 Jan",
// with the year when it is not this one.
func (d Date) Spoken(now time.Time) string {
	const secondsPerDay = 24 * 60 * 60
	switch ahead := (d.day.Unix() - DayOf(now).day.Unix()) / secondsPerDay; {
	case ahead == -1:
		return d.format("yesterday")
	case ahead == 0:
		return d.format("today")
	case ahead == 1:
		return d.format("tomorrow")
	case d.day.Year() == now.Year():
		return d.format("Mon 2 Jan")
	}
	return d.format("Mon 2 Jan 2006")
}

// format writes the day in the layout, and then the time if there is one.
func (d Date) format(layout string) string {
	switch {
	case d.IsZero():
		return ""
	case d.time == "":
		return d.day.Format(layout)
	}
	return d.day.Format(layout) + " " + d.time
}
