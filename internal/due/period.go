package due

import (
	"cmp"
	"regexp"
	"time"
)

// A Period is a run of days, or a part of one. The zero Period is no condition.
type Period struct {
	first Date // or zero, for everything until last
	last  Date
}

var nextDays = regexp.MustCompile(`^(?:in |within )?next (\d{1,4}) (day|week)s?$`)

// ParsePeriod reads whatever Parse does, and also overdue, the weekend and periods
// such as this week, next month and the next 7 days. No text is no condition.
func ParsePeriod(text string, now time.Time) (Period, error) {
	if text == "" {
		return Period{}, nil
	}
	p := parser{now: now, today: DayOf(now), filter: true}
	period, err := p.period(normalize(text))
	return period, p.withAdvice(err, "a weekday, 2027-01-08, overdue, this week, next week or the weekend")
}

func (p *parser) period(text string) (Period, error) {
	monday := p.monday()
	switch text {
	case "overdue", "past":
		return Period{last: minuteOf(p.now.Add(-time.Minute))}, nil
	case "weekend", "this weekend":
		return Period{monday.plus(5), monday.plus(6)}, nil
	case "this week", "end week", "end this week":
		return Period{monday, monday.plus(6)}, nil
	case "next week":
		return Period{monday.plus(7), monday.plus(13)}, nil
	case "this month", "end month", "end this month":
		return p.month(0), nil
	case "next month":
		return p.month(1), nil
	}
	if m := nextDays.FindStringSubmatch(text); m != nil {
		return Period{p.today, p.today.plus(number(m[1]) * daysIn[m[2]])}, nil
	}
	d, err := p.date(text)
	return Period{d, d}, err
}

func (p *parser) month(ahead int) Period {
	first := p.today.day.AddDate(0, ahead, 1-p.today.day.Day())
	return Period{Date{day: first}, Date{day: first.AddDate(0, 1, -1)}}
}

// IsZero reports whether p is no condition.
func (p Period) IsZero() bool { return p.last.IsZero() }

// Until returns the part of p that is not after the end of limit, if there is one.
func (p Period) Until(limit Period) Period {
	earlier := !limit.IsZero() && limit.last.Compare(p.last) < 0
	if p.IsZero() || earlier {
		p.last = limit.last
	}
	return p
}

// Contains reports whether d's last minute is in p. No date is only in the zero Period.
func (p Period) Contains(d Date) bool {
	if p.IsZero() {
		return true
	}
	start := p.first.at(cmp.Or(partsOfDay[p.first.time][0], p.first.time))
	return !d.IsZero() && d.Compare(start) >= 0 && d.Compare(p.last) <= 0
}

// InWords completes "Due", so that a reader sees how the period was understood.
func (p Period) InWords() string {
	switch {
	case p.first.IsZero():
		return "by " + p.last.InWords()
	case p.first == p.last:
		return "on " + p.last.InWords()
	}
	return "from " + p.first.InWords() + " to " + p.last.InWords()
}
