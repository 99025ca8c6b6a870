package due

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const weekdayName = `(mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|rs|rsday|urday)?`

var (
	daysAhead      = regexp.MustCompile(`^in (\d{1,4}) (day|week)s?$|^(\d{1,4}) (day|week)s? from (?:now|today)$`)
	namedDays      = map[string]int{"yesterday": -1, "today": 0, "now": 0, "end day": 0, "tomorrow": 1, "day after tomorrow": 2}
	daysIn         = map[string]int{"day": 1, "week": 7}
	bareWeekday    = regexp.MustCompile(`^` + weekdayName + `$`)
	leadingWeekday = regexp.MustCompile(`^(this |next )?` + weekdayName + `(?: (.+))?$`)
	ordinal        = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
)

// day reads text that has no time of day and no fillers.
func (p *parser) day(text string) (Date, error) {
	if ahead, found := namedDays[text]; found {
		return p.today.plus(ahead), nil
	}
	if m := daysAhead.FindStringSubmatch(text); m != nil {
		return p.today.plus(number(m[1]+m[3]) * daysIn[m[2]+m[4]]), nil
	}
	m := leadingWeekday.FindStringSubmatch(text)
	if m == nil {
		return p.calendar(text)
	}
	sinceMonday := strings.Index("mon tue wed thu fri sat sun", m[2]) / len("mon ")
	if m[3] == "" {
		return p.weekday(m[1], sinceMonday)
	}
	d, err := p.calendar(m[3])
	if err == nil && daysSinceMonday(d) != sinceMonday {
		return Date{}, errWeekday
	}
	return d, err
}

func daysSinceMonday(d Date) int { return int(d.day.Weekday()+6) % 7 }

// weekday returns the next such day. Only "this" lets it be today. "Next" is refused
// while the day is still to come this week, and on Sunday, which starts some people's week.
func (p *parser) weekday(thisOrNext string, sinceMonday int) (Date, error) {
	ahead := sinceMonday - daysSinceMonday(p.today)
	inDoubt := ahead > 0 || p.now.Weekday() == time.Sunday
	switch {
	case thisOrNext == "next " && inDoubt:
		return Date{}, errWhichWeek
	case ahead > 0, ahead == 0 && thisOrNext == "this ":
		return p.today.plus(ahead), nil
	}
	return p.today.plus(ahead + 7), nil
}

// calendar reads a date. It takes none in numbers alone unless the year comes
// first, since 03/04 has two readings and 9.30 could be a time.
func (p *parser) calendar(text string) (Date, error) {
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
