package due

import (
	"regexp"
	"time"
)

// A Period is a run of days, or a part of one. The zero Period is no condition.
type Period struct {
	first Date // or zero, for everything until last
	last  Date
}

var (
	namedPeriod = regexp.MustCompile(`^(?:end )?(?:(last|this|next) )?(week|month)$`)
	nextDays    = regexp.MustCompile(`^(?:(?:in |within )?next|within) (\d{1,4}) (day|week|month)s?$`)
)

// ParsePeriod reads whatever Parse does, and also overdue, the weekend and periods
// such as this week, next month and the next 7 days.
func ParsePeriod(text string, now time.Time) (Period, error) {
	p := parser{now: now, today: DayOf(now), filter: true}
	period, err := p.period(normalize(text))
	return period, p.withAdvice(err, "a weekday, 2027-01-08, overdue, this week, next week or the weekend")
}

func (p *parser) period(text string) (Period, error) {
	name := withoutFillers(text)
	switch name {
	case "overdue", "past":
		return Period{last: minuteOf(p.now.Add(-time.Minute))}, nil
	case "weekend", "this weekend":
		sunday := p.week(0).last
		return Period{sunday.plus(-1), sunday}, nil
	}
	if m := namedPeriod.FindStringSubmatch(name); m != nil {
		ahead := map[string]int{"last": -1, "next": 1}[m[1]]
		if m[2] == "week" {
			return p.week(ahead), nil
		}
		return p.month(ahead), nil
	}
	if m := nextDays.FindStringSubmatch(name); m != nil {
		return Period{p.today, p.ahead(number(m[1]), m[2])}, nil
	}
	d, err := p.date(text)
	return Period{d, d}, err
}

// A week runs from Monday to Sunday.
func (p *parser) week(ahead int) Period {
	monday := p.today.plus(7*ahead - daysSinceMonday(p.today))
	return Period{monday, monday.plus(6)}
}

func (p *parser) month(ahead int) Period {
	first := p.today.day.AddDate(0, ahead, 1-p.today.day.Day())
	return Period{Date{day: first}, Date{day: first.AddDate(0, 1, -1)}}
}

// IsZero reports whether p is no condition.
func (p Period) IsZero() bool { return p.last.IsZero() }

// Until returns p with everything before it.
func (p Period) Until() Period { return Period{last: p.last} }

// Contains reports whether d's last minute is in p. No date is only in the zero Period.
func (p Period) Contains(d Date) bool {
	if p.IsZero() {
		return true
	}
	start := p.first.at(p.first.firstMinute())
	return !d.IsZero() && d.Compare(start) >= 0 && d.Compare(p.last) <= 0
}

// InWords completes "Due", so that a reader sees how the period was understood.
func (p Period) InWords() string {
	switch {
	case p.IsZero():
		return ""
	case p.first.IsZero():
		return "by " + p.last.InWords()
	case p.first == p.last:
		return "on " + p.last.InWords()
	}
	return "from " + p.first.InWords() + " to " + p.last.InWords()
}
