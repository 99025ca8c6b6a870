package due

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

var (
	wait        = regexp.MustCompile(`^(?:in |within |next )?(an?|\d{1,4}) (day|week|fortnight|month|year)s?(?:'?s? time| from (.+))?$`)
	namedDay    = regexp.MustCompile(`^(?:(this|coming|this coming|next|next week) )?([a-z]+)(?: (this week|next week))?$`)
	yearFirst   = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$`)
	yearLast    = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}))?$`)
	dayFirst    = regexp.MustCompile(`^(?P<day>\d\d?)(?:st|nd|rd|th)?[ -]?(?P<month>[a-z]{3,})(?:[ -](?P<year>\d{4}))?$`)
	monthFirst  = regexp.MustCompile(`^(?P<month>[a-z]{3,}) (?P<day>\d\d?)(?:st|nd|rd|th)?(?: (?P<year>\d{4}))?$`)
	ordinalOnly = regexp.MustCompile(`^(\d\d?)(?:st|nd|rd|th)$`)
)

// day reads text that has no time of day and no fillers.
func (p parser) day(text string) (Date, error) {
	if d, ok := p.phrase(text); ok {
		return d, nil
	}
	if m := wait.FindStringSubmatch(text); m != nil {
		start, err := p.day(cmp.Or(m[3], "today"))
		if err != nil {
			return Date{}, err
		}
		p.today = start
		return existing(p.after(count(m[1]), m[2]))
	}
	if name, end := strings.CutPrefix(text, "end "); end || p.filter {
		if month, ok := monthNamed(name); ok {
			return p.endOfMonth(int(month-p.today.month+12) % 12), nil
		}
	}
	if m := namedDay.FindStringSubmatch(text); m != nil {
		if weekday, ok := weekdayNamed(m[2]); ok {
			return p.weekday(weekday, m[1]+m[3])
		}
	}
	first, rest, _ := strings.Cut(text, " ")
	weekday, ok := weekdayNamed(first)
	if !ok {
		return p.calendar(text)
	}
	d, err := p.calendar(rest)
	if err == nil && d.weekday() != weekday {
		return Date{}, errWeekday
	}
	return d, err
}

// phrase reads the days that have a name. A week ends on Sunday.
func (p parser) phrase(text string) (Date, bool) {
	sunday := p.today.plus(p.daysUntil(time.Sunday))
	switch text {
	case "today", "later today", "now", "end day", "end today", "eod":
		return p.today, true
	case "tomorrow":
		return p.today.plus(1), true
	case "day after tomorrow":
		return p.today.plus(2), true
	case "yesterday":
		return p.today.plus(-1), true
	case "end month", "end this month":
		return p.endOfMonth(0), true
	case "end next month":
		return p.endOfMonth(1), true
	}
	if !p.filter {
		return Date{}, false
	}
	switch strings.TrimPrefix(text, "end ") {
	case "overdue", "past", "late":
		return p.today.plus(-1), true
	case "week", "this week", "weekend", "this weekend":
		return sunday, true
	case "next week":
		return sunday.plus(7), true
	case "this month":
		return p.endOfMonth(0), true
	case "next month":
		return p.endOfMonth(1), true
	case "year", "this year":
		return p.endOfMonth(int(time.December - p.today.month)), true
	}
	return Date{}, false
}

func (p parser) endOfMonth(ahead int) Date {
	return Date{year: p.today.year, month: p.today.month + time.Month(ahead) + 1}.plus(0) // day 0 is the day before the first
}

func (p parser) after(n int, unit string) Date {
	switch unit {
	case "day":
		return p.today.plus(n)
	case "week":
		return p.today.plus(7 * n)
	case "fortnight":
		return p.today.plus(14 * n)
	case "year":
		n *= 12
	}
	d := p.endOfMonth(n)
	d.day = min(d.day, p.today.day)
	return d
}

func (p parser) daysUntil(weekday time.Weekday) int { return int(weekday-p.today.weekday()+7) % 7 }

func (p parser) weekday(weekday time.Weekday, which string) (Date, error) {
	ahead, left := p.daysUntil(weekday), p.daysUntil(time.Sunday)
	switch which {
	case "this", "this week":
		return p.today.plus(ahead), nil
	case "next week":
		if left == 0 || weekday == time.Sunday { // people disagree on which week has the Sunday
			return Date{}, errWhichOne
		}
		return p.today.plus(left + int(weekday)), nil
	case "next":
		// It has one reading when the coming one is also the one in next week.
		if ahead != 0 && (ahead <= left || left == 0) {
			return Date{}, errWhichOne
		}
	}
	if ahead == 0 { // someone who means today says today
		ahead = 7
	}
	return p.today.plus(ahead), nil
}

func (p parser) calendar(text string) (Date, error) {
	if m := yearFirst.FindStringSubmatch(text); m != nil {
		return p.date(m[1], number(m[2]), number(m[3]))
	}
	if m := yearLast.FindStringSubmatch(text); m != nil {
		month, day := min(number(m[1]), number(m[2])), max(number(m[1]), number(m[2]))
		if day <= 12 && day != month {
			return Date{}, errOrder
		}
		return p.date(m[3], month, day)
	}
	if m := ordinalOnly.FindStringSubmatch(text); m != nil {
		d := p.endOfMonth(0)
		if number(m[1]) < p.today.day {
			d = p.endOfMonth(1)
		}
		d.day = number(m[1])
		return existing(d)
	}
	for _, layout := range []*regexp.Regexp{dayFirst, monthFirst} {
		if m := layout.FindStringSubmatch(text); m != nil {
			part := func(name string) string { return m[layout.SubexpIndex(name)] }
			if month, ok := monthNamed(part("month")); ok {
				return p.date(part("year"), int(month), number(part("day")))
			}
		}
	}
	return Date{}, errUnknown
}

// recentDays is how far back a filter takes a date without a year to lie.
const recentDays = 60

// date takes a day without a year to be the next such day.
func (p parser) date(year string, month, day int) (Date, error) {
	d := Date{year: number(year), month: time.Month(month), day: day}
	if year == "" {
		earliest := p.today
		if p.filter {
			earliest = earliest.plus(-recentDays)
		}
		if d.year = earliest.year; d.compareDays(earliest) < 0 {
			d.year++
		}
	}
	return existing(d)
}

func existing(d Date) (Date, error) {
	if dayOf(d.midnight()) != d || d.year > 9999 {
		return Date{}, errNoSuch
	}
	return d, nil
}

func weekdayNamed(word string) (time.Weekday, bool) { return named(word, time.Sunday, time.Saturday) }

func monthNamed(word string) (time.Month, bool) { return named(word, time.January, time.December) }

// named finds the value whose name starts with a word of three letters or more.
func named[T interface {
	~int
	String() string
}](word string, first, last T) (T, bool) {
	for value := first; value <= last && len(word) >= 3; value++ {
		if strings.HasPrefix(strings.ToLower(value.String()), word) {
			return value, true
		}
	}
	return 0, false
}
