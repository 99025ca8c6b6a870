package due

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const weekdayName = `(mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|rs|rsday|urday)?`

var (
	daysAhead      = regexp.MustCompile(`^in (\d{1,4}) (day|week|month)s?$|^(\d{1,4}) (day|week|month)s? from (?:now|today)$`)
	namedDays      = map[string]int{"yesterday": -1, "today": 0, "now": 0, "end day": 0, "tomorrow": 1, "day after tomorrow": 2}
	bareWeekday    = regexp.MustCompile(`^` + weekdayName + `$`)
	leadingWeekday = regexp.MustCompile(`^(?:(this|next week|next) )?` + weekdayName + `(?: (.+))?$`)
	dayOfMonth     = regexp.MustCompile(`^([1-9]|[12]\d|3[01])(?:st|nd|rd|th)$`)
	ordinal        = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
)

// day reads text that has no time of day and no fillers.
func (p *parser) day(text string) (Date, error) {
	if ahead, found := namedDays[text]; found {
		return p.today.plus(ahead), nil
	}
	if m := daysAhead.FindStringSubmatch(text); m != nil {
		return p.ahead(number(m[1]+m[3]), m[2]+m[4]), nil
	}
	if text == "end month" || text == "end this month" {
		return p.month(0).last, nil
	}
	m := leadingWeekday.FindStringSubmatch(text)
	if m == nil {
		return p.calendar(text)
	}
	sinceMonday := strings.Index("mon tue wed thu fri sat sun", m[2]) / len("mon ")
	if m[3] == "" || m[3] == "next week" {
		return p.weekday(m[1]+m[3], sinceMonday)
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

// weekday returns the next such day, and only "this" lets that be today. "Next" is refused
// while the day is still to come this week. People also disagree on which week has the Sunday.
func (p *parser) weekday(which string, sinceMonday int) (Date, error) {
	const sunday = 6
	ahead := sinceMonday - daysSinceMonday(p.today)
	if which == "" || which == "this" {
		today := ahead == 0 && which == "this"
		if ahead > 0 || today {
			return p.today.plus(ahead), nil
		}
		return p.today.plus(ahead + 7), nil
	}
	stillToCome := which == "next" && ahead > 0
	if stillToCome || sinceMonday == sunday || daysSinceMonday(p.today) == sunday {
		return Date{}, errWhichWeek
	}
	return p.today.plus(ahead + 7), nil
}

// calendar reads a date. It takes none in numbers alone unless the year comes
// first, since 03/04 has two readings and 9.30 could be a time.
func (p *parser) calendar(text string) (Date, error) {
	if m := dayOfMonth.FindStringSubmatch(text); m != nil {
		d := p.today
		for d.day.Day() != number(m[1]) {
			d = d.plus(1)
		}
		return d, nil
	}
	text = ordinal.ReplaceAllString(text, "$1")
	if d, ok := parseWithYear(text); ok {
		return d, nil
	}
	// Without a year it is the next such day, unless one has only just passed.
	// A filter means that one, and a new task could mean either.
	const recentDays = 60
	for year := p.now.Year() - 1; year <= p.now.Year()+1; year++ {
		d, ok := parseWithYear(fmt.Sprint(text, " ", year))
		switch {
		case !ok, d.Compare(p.today.plus(-recentDays)) < 0:
			continue
		case !p.filter && d.Compare(p.today) < 0:
			return Date{}, errWhichYear
		}
		return d, nil
	}
	return Date{}, errUnknown
}

func parseWithYear(text string) (Date, bool) {
	for _, layout := range []string{"2006-1-2", "2006/1/2", "2 January 2006", "January 2 2006", "2 Jan 2006", "Jan 2 2006"} {
		if t, err := time.Parse(layout, text); err == nil {
			return DayOf(t), !t.IsZero()
		}
	}
	return Date{}, false
}
