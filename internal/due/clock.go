package due

import (
	"regexp"
	"strings"
)

const noClock = -1

var (
	partOfDay = regexp.MustCompile(`\b(?:in the |this |at )?(morning|afternoon|evening|night|tonight)\b`)
	// The hour, the minutes and am or pm. A bare number is an hour only after "at".
	clocks = []*regexp.Regexp{
		regexp.MustCompile(`\b(\d\d?)(?:[:.](\d\d))?(?::\d\d)? ?(am|pm)\b`),
		regexp.MustCompile(`\b(\d\d?):(\d\d)(?::\d\d)?()\b`),
		regexp.MustCompile(`\b(\d\d?)() ?o'?clock()\b`),
		regexp.MustCompile(`\bat (\d\d?)()()(?: |$)`),
	}
	noon = regexp.MustCompile(`\b(?:12 )?(?:noon|midday)\b`)
)

// cutPart takes the part of the day out of text.
func cutPart(text string) (rest, part string) {
	m := partOfDay.FindStringSubmatch(text)
	if m == nil {
		return text, ""
	}
	day := " "
	if m[1] == "tonight" || strings.HasPrefix(m[0], "this") {
		day = " today "
	}
	if part = m[1]; strings.HasSuffix(part, "night") {
		part = "evening"
	}
	return strings.Replace(text, m[0], day, 1), part
}

// cutClock takes the time of day out of text, and returns it in minutes or as
// noClock. The part of the day tells am from pm.
func cutClock(text, part string) (rest string, minute int, err error) {
	text = noon.ReplaceAllString(text, "12pm")
	for _, clock := range clocks {
		if m := clock.FindStringSubmatch(text); m != nil {
			minute, err = readClock(m[1], m[2], m[3], part)
			return strings.Replace(text, m[0], " ", 1), minute, err
		}
	}
	return text, noClock, nil
}

func readClock(hours, minutes, half, part string) (int, error) {
	hour, minute := number(hours), number(minutes)
	switch {
	case hour > 23, minute > 59, half == "am" && hour > 12:
		return 0, errNoSuch
	case part == "evening" && (hour == 12 || hour < 4 || half == "am"):
		return 0, errUnknown // after midnight, so perhaps the next day
	case half == "am", half == "" && part == "morning":
		hour %= 12
	case half == "pm", part != "":
		hour = hour%12 + 12
	case hour > 12, hours[0] == '0':
	case minutes == "", hour < 7: // 9:30 is the 24-hour clock, but 3:30 is seldom at night
		return 0, errHalfDay
	}
	return hour*60 + minute, nil
}
