package due

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	namedDays      = map[string]int{"yesterday": -1, "today": 0, "now": 0, "end day": 0, "tomorrow": 1, "day after tomorrow": 2}
	daysAhead      = regexp.MustCompile(`^in (\d{1,4}) (day|week)s?$`)
	daysIn         = map[string]int{"day": 1, "week": 7}
	leadingWeekday = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*`)
	nextWeekday    = regexp.MustCompile(`^next (?:week )?([a-z]+day)$|^([a-z]+day) next week$`)
	ordinal        = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)

	// No date is in numbers alone unless the year comes first: 03/04 has two readings, and 9.30 could be a time.
	dayLayouts = []string{"2006-1-2", "2006/1/2", "2 January 2006", "January 2 2006", "2 Jan 2006", "Jan 2 2006"}
)

// day reads text that has no time of day.
func (p *parser) day(text string) (Date, error) {
	if ahead, found := namedDays[text]; found {
		return p.today.plus(ahead), nil
	}
	if m := daysAhead.FindStringSubmatch(text); m != nil {
		return p.today.plus(number(m[1]) * daysIn[m[2]]), nil
	}
	if m := nextWeekday.FindStringSubmatch(text); m != nil {
		return p.inNextWeek(m[1]+m[2], strings.Contains(text, "week"))
	}
	// A weekday is the next such day, and only "this" lets that be today.
	name, this := strings.CutPrefix(text, "this ")
	for ahead := range 8 {
		allowed := ahead > 0 || this
		if d := p.today.plus(ahead); allowed && d.fallsOn(name) {
			return d, nil
		}
	}
	weekday := leadingWeekday.FindString(text)
	d, err := p.calendar(strings.TrimPrefix(text, weekday+" "))
	if err == nil && weekday != "" && !d.fallsOn(weekday) {
		return Date{}, errWeekday
	}
	return d, err
}

// inNextWeek refuses a bare "next Friday" while this week's is still to come. People also
// disagree on which week has the Sunday.
func (p *parser) inNextWeek(weekday string, weekSaid bool) (Date, error) {
	for sinceMonday := range 6 {
		thisWeeks := p.monday().plus(sinceMonday)
		plain := weekSaid || thisWeeks.Compare(p.today) <= 0
		if plain && thisWeeks.fallsOn(weekday) && p.now.Weekday() != time.Sunday {
			return thisWeeks.plus(7), nil
		}
	}
	return Date{}, errWhichWeek
}

func (p *parser) monday() Date { return p.today.plus(-int(p.now.Weekday()+6) % 7) }

// fallsOn takes a weekday's name, or three or more of its first letters.
func (d Date) fallsOn(weekday string) bool {
	return len(weekday) >= 3 && strings.HasPrefix(strings.ToLower(d.day.Weekday().String()), weekday)
}

// calendar reads a day of a month.
func (p *parser) calendar(text string) (Date, error) {
	text = ordinal.ReplaceAllString(text, "$1")
	if d := parseWithYear(text); !d.IsZero() {
		return d, nil
	}
	// Without a year it is the next such day, unless one has only just passed.
	// A filter means that one, and a new task could mean either.
	const recentDays = 60
	for year := p.now.Year() - 1; year <= p.now.Year()+1; year++ {
		d := parseWithYear(fmt.Sprint(text, " ", year))
		switch {
		case d.Compare(p.today.plus(-recentDays)) < 0:
			continue
		case !p.filter && d.Compare(p.today) < 0:
			return Date{}, errWhichYear
		}
		return d, nil
	}
	return Date{}, errUnknown
}

// parseWithYear returns no date, which is before every other, if no layout fits.
func parseWithYear(text string) Date {
	for _, layout := range dayLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return DayOf(t)
		}
	}
	return Date{}
}
