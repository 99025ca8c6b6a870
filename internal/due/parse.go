package due

import (
	"cmp"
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
	errUnknown   = errors.New("does not name one day")
	errTime      = errors.New("has a time that does not exist, or does not fit its part of the day")
	errHalfDay   = errors.New("has a time that could be am or pm")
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
	return d, p.withAdvice(err, "a weekday, in 3 days or 2027-01-08, with a time such as 3pm if there is one")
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
	spelling = strings.NewReplacer(",", " ", "_", " ", `"`, "", "a.m.", "am", "p.m.", "pm", "a.m", "am", "p.m", "pm", " o'clock", "",
		"sept ", "sep ", "half an hour", "30 minutes", "tonight", "today evening", "at night", "evening", "night", "evening",
		"this morning", "today morning", "this afternoon", "today afternoon", "this evening", "today evening",
		"12 noon", "12pm", "noon", "12pm", "midday", "12pm",
		"afternoon", "afternoon", "midnight", "midnight") // these two are kept whole
	article   = regexp.MustCompile(`\ban? (minute|hour|day|week|month)`)
	filler    = regexp.MustCompile(`\b(?:due|by|on|at|the|of|for|later|coming)\b|\.(?: |$)`)
	timestamp = regexp.MustCompile(`(?i)^(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(?::\d\d(?:\.\d+)?)? ?(z|utc|([+-]\d\d):?(\d\d)?)?$`)
	// The second time in "2027-01-08 09:00-10:00" would pass for a zone's offset.
	timeRange    = regexp.MustCompile(` \d\d:\d\d ?-`)
	saysAM       = regexp.MustCompile(`am\b|morning`)
	minutesAhead = regexp.MustCompile(`^in (\d{1,4}) (hour|hr|minute|min)s?$`)
)

// normalize gives text one spelling, with numbers in digits.
func normalize(text string) string {
	const longest = 100 // far more than any date needs
	if len(text) > longest {
		return ""
	}
	text = words.Normalize(spelling.Replace(words.Normalize(text)))
	return words.Digits(article.ReplaceAllString(text, "1 $1"))
}

func withoutFillers(text string) string {
	return strings.Join(strings.Fields(filler.ReplaceAllString(text, " ")), " ")
}

func (p *parser) date(text string) (Date, error) {
	if m := timestamp.FindStringSubmatch(text); m != nil && !timeRange.MatchString(text) {
		return p.timestamp(m[1], m[2], m[3], cmp.Or(m[4], "+00")+cmp.Or(m[5], "00"))
	}
	if m := minutesAhead.FindStringSubmatch(text); m != nil {
		wait, err := time.ParseDuration(m[1] + m[2][:1])
		return minuteOf(p.now.Add(wait)), err
	}
	rest, clock, err := cutTime(text)
	if err != nil {
		return Date{}, err
	}
	rest = withoutFillers(rest)
	onlyTime := rest == "" && clock != ""
	if onlyTime {
		rest = "today"
	}
	day, err := p.day(rest)
	passed := p.today.at(clock).Before(p.now)
	mayBePM := "10:00" <= clock && clock < "12:00" && !saysAM.MatchString(text)
	todaysWeekday := bareWeekday.MatchString(rest) && day == p.today.plus(7)
	switch {
	case err != nil:
		return Date{}, err
	case mayBePM && passed && day == p.today:
		return Date{}, errHalfDay
	case todaysWeekday && clock != "" && !passed:
		return Date{}, errWhichWeek
	case onlyTime && passed && !p.filter:
		day = day.plus(1)
	}
	return day.at(clock), nil
}

// Models write Z after a local time as often as after UTC, so a zone must not change the day.
func (p *parser) timestamp(day, clock, zone, offset string) (Date, error) {
	written, err := time.Parse("2006-01-02 15:04 -0700", day+" "+clock+" "+offset)
	local := written
	if zone != "" {
		local = written.In(p.now.Location())
	}
	switch {
	case err != nil, written.IsZero():
		return Date{}, errUnknown
	case DayOf(local) != DayOf(written):
		return Date{}, errZone
	case clock == "00:00", clock == "23:59" && zone != "":
		return DayOf(written), nil // a model's way to write a whole day
	}
	return minuteOf(local), nil
}

// number reads digits that a pattern has matched, and none as 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
