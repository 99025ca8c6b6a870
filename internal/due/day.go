package due

import (
	"regexp"
	"strings"
	"time"
)

var (
	daysAhead  = regexp.MustCompile(`^(?:in|within) (\d{1,4}) (day|week|month)s?$|^(\d{1,4}) (day|week|month)s? from (?:now|today)$`)
	weekdayAnd = regexp.MustCompile(`^(?:(this|next week|next) )?(mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|rs|rsday|urday)?(?: (.+))?$`)
	ordinal    = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
)

// day reads text that has no time of day and no fillers.
func (p *parser) day(text string) (Date, error) {
	switch text {
	case "today", "now", "end day":
		return p.today, nil
	case "tomorrow":
		return p.today.plus(1), nil
	case "day after tomorrow":
		return p.today.plus(2), nil
	case "yesterday":
		return p.today.plus(-1), nil
	case "end month", "end this month":
		return p.month(0).last, nil
	}
	if m := daysAhead.FindStringSubmatch(text); m != nil {
		return p.ahead(number(m[1]+m[3]), m[2]+m[4]), nil
	}
	m := weekdayAnd.FindStringSubmatch(text)
	if m == nil {
		return p.calendar(text)
	}
	sinceMonday := strings.Index("mon tue wed thu fri sat sun", m[2]) / len("mon ")
	if m[3] == "" || m[3] == "next week" {
		return p.weekday(p.week(0).first.plus(sinceMonday), m[1]+m[3])
	}
	d, err := p.calendar(m[3])
	if err == nil && daysSinceMonday(d) != sinceMonday {
		return Date{}, errWeekday
	}
	return d, err
}

func daysSinceMonday(d Date) int { return int(d.day.Weekday()+6) % 7 }

func (p *parser) ahead(n int, unit string) Date {
	switch unit {
	case "day":
		return p.today.plus(n)
	case "week":
		return p.today.plus(7 * n)
	}
	month := p.month(n)
	return month.first.plus(min(p.today.day.Day(), month.last.day.Day()) - 1)
}

// weekday reads a weekday, given its date in this week and the words that came with it.
func (p *parser) weekday(inThisWeek Date, which string) (Date, error) {
	inNextWeek := inThisWeek.plus(7)
	order := inThisWeek.Compare(p.today)
	// People disagree on which week has the Sunday.
	sundayCounts := p.today.day.Weekday() == time.Sunday || inThisWeek.day.Weekday() == time.Sunday
	switch which {
	case "this":
		if order >= 0 {
			return inThisWeek, nil
		}
	case "":
		if order > 0 {
			return inThisWeek, nil
		}
		p.mayBeToday = order == 0
	case "next":
		if order > 0 || sundayCounts {
			return Date{}, errWhichWeek
		}
	default:
		if sundayCounts {
			return Date{}, errWhichWeek
		}
	}
	return inNextWeek, nil
}

// calendar reads a date. It takes none in numbers alone unless the year comes
// first, since 03/04 has two readings and 9.30 could be a time.
func (p *parser) calendar(text string) (Date, error) {
	plain := ordinal.ReplaceAllString(text, "$1")
	for _, layout := range []string{"2006-1-2", "2006/1/2", "2 January 2006", "January 2 2006", "2 Jan 2006", "Jan 2 2006"} {
		if t, err := time.Parse(layout, plain); err == nil && !t.IsZero() {
			return DayOf(t), nil
		}
	}
	for _, layout := range []string{"2 January", "January 2", "2 Jan", "Jan 2"} {
		if t, err := time.Parse(layout, plain); err == nil {
			return p.withoutYear(t)
		}
	}
	if t, err := time.Parse("2", plain); err == nil && plain != text { // the 5th
		return next(p.today, "2", t), nil
	}
	return Date{}, errUnknown
}

// withoutYear takes the next such day, unless one has only just passed. A filter
// means that one, and a new task could mean either.
func (p *parser) withoutYear(t time.Time) (Date, error) {
	const recentDays = 60
	d := next(p.today.plus(-recentDays), "2 Jan", t)
	if !p.filter && d.Compare(p.today) < 0 {
		return Date{}, errWhichYear
	}
	return d, nil
}

// next returns the first day, counting from d, that looks like t in the layout.
func next(d Date, layout string, t time.Time) Date {
	for d.day.Format(layout) != t.Format(layout) {
		d = d.plus(1)
	}
	return d
}
