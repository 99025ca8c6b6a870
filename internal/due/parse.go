package due

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"aipibridge/internal/words"
)

// An error's text follows the argument's name. It never quotes the input, since it is logged.
var (
	errUnknown  = refusal("does not name one day")
	errNoSuch   = refusal("names a day or time that does not exist")
	errOrder    = refusal("could have the day or the month first")
	errWeekday  = refusal("has a weekday that is not that date's")
	errWhichOne = errors.New("could mean the coming weekday or the one after. Give the weekday alone for the coming one, or in 10 days, or 2027-01-08")
	errHalfDay  = errors.New("has a time that could be morning or evening. Give it as in tomorrow 3pm or 2027-01-08 15:00")
)

func refusal(cause string) error {
	return errors.New(cause + ". Give today, tomorrow, a weekday, in 3 days or 2027-01-08, with a time such as 3pm if there is one")
}

// maxLength is far more than any date needs.
const maxLength = 100

// Parse reads a due date in now's time zone, and refuses text that has two readings.
func Parse(text string, now time.Time) (Date, error) {
	return parser{now: now, today: dayOf(now)}.parse(text)
}

// ParseBy reads the last day of a filter. Besides what Parse reads, it takes
// overdue and periods such as this week, which stand for their last day.
func ParseBy(text string, now time.Time) (Date, error) {
	return parser{now: now, today: dayOf(now), filter: true}.parse(text)
}

type parser struct {
	now    time.Time
	today  Date
	filter bool
}

var (
	timestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(?::\d\d(?:\.\d+)?)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?$`)
	shortWait = regexp.MustCompile(`^in (an?|\d{1,4}) (hour|hr|minute|min)s?$`)
	fillers   = []string{"due", "by", "on", "at", "the", "of", "until", "for"}
	spacing   = strings.NewReplacer(",", " ", "_", " ", `"`, "", "a.m", "am", "p.m", "pm", "half an hour", "30 minutes")
)

func (p parser) parse(text string) (Date, error) {
	if len(text) > maxLength {
		return Date{}, errUnknown
	}
	text = words.Digits(words.Normalize(spacing.Replace(words.Normalize(text))))
	if m := timestamp.FindStringSubmatch(text); m != nil {
		return p.timestamp(m[1], m[2], m[3])
	}
	if m := shortWait.FindStringSubmatch(text); m != nil {
		n := count(m[1])
		if m[2][0] == 'h' {
			n *= 60
		}
		d := minuteOf(p.now.Add(time.Duration(n) * time.Minute))
		d.wait = n
		return d, nil
	}
	text, part := cutPart(text)
	text, minute, err := cutClock(text, part)
	if err != nil {
		return Date{}, err
	}
	var fields []string
	for field := range strings.FieldsSeq(text) {
		if field = strings.TrimRight(field, "."); field != "" && !slices.Contains(fillers, field) {
			fields = append(fields, field)
		}
	}
	if len(fields) == 0 && minute != noClock { // the next time that the clock shows it
		if minute < minuteOf(p.now).minute && !p.filter {
			return p.today.plus(1).at(minute), nil
		}
		return p.today.at(minute), nil
	}
	day, err := p.day(strings.Join(fields, " "))
	if err != nil {
		return Date{}, err
	}
	if minute == noClock {
		day.part = partNamed(part)
		return day, nil
	}
	return day.at(minute), nil
}

func (p parser) timestamp(day, clock, zone string) (Date, error) {
	offset := "+0000"
	if zone != "" && zone != "z" && zone != "utc" {
		offset = (strings.ReplaceAll(zone, ":", "") + "00")[:len(offset)]
	}
	t, err := time.Parse("2006-01-02 15:04 -0700", day+" "+clock+" "+offset)
	switch {
	case err != nil:
		return Date{}, errNoSuch
	case clock == "00:00", clock == "23:59" && zone != "":
		return dayOf(t), nil // a model's way to write a whole day, which no zone should move
	case zone != "":
		t = t.In(p.now.Location())
	}
	return minuteOf(t), nil
}

// count reads the number in "in 3 days" or "in a week".
func count(word string) int {
	if word[0] == 'a' {
		return 1
	}
	return number(word)
}

// number reads digits that a pattern has matched, and none as 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
