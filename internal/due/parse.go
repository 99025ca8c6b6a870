package due

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"aipibridge/internal/tools/words"
)

// An error's text follows the argument's name. It never quotes the input, since it is logged.
var (
	errUnknown   = errors.New("does not name one day in a form that the bridge reads")
	errTime      = errors.New("has a time that could be am or pm, or does not exist")
	errWeekday   = errors.New("has a weekday that is not that date's")
	errWhichWeek = errors.New("could mean either of two weeks")
	errWhichYear = errors.New("could mean the day that has just passed or the same day a year on")
	errZone      = errors.New("has a time zone that moves it to another day here")
	errLongAgo   = errors.New("is more than a month ago")
)

// Parse reads a new task's due date in now's time zone. It refuses text that has two
// readings, and a day more than a month ago: a model with no clock guesses the year.
// No text is no date.
func Parse(text string, now time.Time) (Date, error) {
	if text == "" {
		return Date{}, nil
	}
	p := parser{now: now, today: DayOf(now)}
	d, err := p.date(normalize(text))
	if err == nil && d.Before(now.AddDate(0, -1, 0)) {
		err = errLongAgo
	}
	return d, p.withAdvice(err, "a weekday, in 3 days or 2027-01-08, with one time such as 3pm if there is one")
}

type parser struct {
	now    time.Time
	today  Date
	filter bool // the text selects tasks, so it may well mean the past
}

// withAdvice adds today's date and the forms that work to an error.
func (p *parser) withAdvice(err error, forms string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. Today is %s. Give today, tomorrow, %s", err, p.today.InWords(), forms)
}

var (
	spelling = strings.NewReplacer(",", " ", "_", " ", "a.m", "am", "p.m", "pm", "sept ", "sep ",
		"in a ", "in 1 ", "in an ", "in 1 ", "half an hour", "30 minutes", "tonight", "today evening", " night", " evening",
		"this morning", "today morning", "this afternoon", "today afternoon", "this evening", "today evening",
		"at night", "evening", "at the ", "", "12 noon", "12pm", "noon", "12pm", "afternoon", "afternoon") // which is kept whole
	filler       = regexp.MustCompile(`\b(?:due|by|on|in the|the|of|for|later|coming)\b|\.(?: |$)`)
	minutesAhead = regexp.MustCompile(`^in (\d{1,4}) (hour|hr|minute|min)s?$`)
)

// normalize gives text one spelling, with numbers in digits and without words that say nothing.
func normalize(text string) string {
	const longest = 100 // far more than any date needs
	if len(text) > longest {
		return ""
	}
	text = filler.ReplaceAllString(spelling.Replace(words.Normalize(text)), " ")
	return words.Digits(words.Normalize(text))
}

// date reads a timestamp, a wait, or a day and a time in either order.
func (p *parser) date(text string) (Date, error) {
	if m := timestamp.FindStringSubmatch(text); m != nil && !timeRange.MatchString(text) {
		return p.timestamp(m[1], m[2], m[3], m[4], m[5])
	}
	if m := minutesAhead.FindStringSubmatch(text); m != nil {
		wait, err := time.ParseDuration(m[1] + m[2][:1])
		return minuteOf(p.now.Add(wait)), err
	}
	text = morningHour.ReplaceAllString(text, "${1}${2}am")
	text = laterHour.ReplaceAllString(text, "${1}${2}${3}pm")
	saidTime := timeOfDay.FindString(text)
	clock, err := parseClock(strings.TrimPrefix(saidTime, "at "))
	if err != nil {
		return Date{}, err
	}
	saidDay := strings.TrimSpace(strings.Replace(text, saidTime, "", 1))
	onlyTime := saidDay == "" && clock != ""
	if onlyTime {
		saidDay = "today"
	}
	day, err := p.day(saidDay)
	passed := p.today.at(clock).Before(p.now)
	laterToday := clock != "" && !passed
	mayBeToday := laterToday || p.filter
	mayBePM := strings.HasSuffix(saidTime, clock) && "10:00" <= clock && clock < "12:00" // an earlier hour shows by its leading 0
	switch {
	case err != nil:
		return Date{}, err
	case mayBePM && passed && day == p.today:
		return Date{}, errTime
	case p.today.fallsOn(saidDay) && mayBeToday:
		return Date{}, errWhichWeek
	case onlyTime && passed && !p.filter:
		day = day.plus(1)
	}
	return day.at(clock), nil
}

// number reads digits that a pattern has matched.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
