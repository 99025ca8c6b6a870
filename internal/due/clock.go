package due

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var (
	storedTime = regexp.MustCompile(`^(?:(?:[01]\d|2[0-3]):[0-5]\d|morning|afternoon|evening)$`)
	partOfDay  = regexp.MustCompile(`\b(?:in the )?(morning|afternoon|evening)\b`)
	// A bare number is an hour only after "at", or else it could be a day.
	clock = regexp.MustCompile(`\b(?:at )?\d\d?(?:[:.]\d\d)? ?[ap]m\b|\b(?:at )?\d\d?:\d\d\b|\bat \d\d?(?: |$)`)
	// The hour, the minutes, and am or pm, in what clock has matched.
	clockFields = regexp.MustCompile(`(\d+)[:.]?(\d*) ?([ap]m)?`)
)

// cutTime takes the time of day out of text. It returns "15:00", a part of the day or "".
// mayBePM marks 10:30 and 11:30, which a person may have said of the evening.
func cutTime(text string) (rest, time string, mayBePM bool, err error) {
	var part string
	if m := partOfDay.FindStringSubmatch(text); m != nil {
		text = strings.Replace(text, m[0], " ", 1)
		part = m[1]
	}
	said := clock.FindString(text)
	if said == "" {
		return text, part, false, nil
	}
	m := clockFields.FindStringSubmatch(said)
	hour, half := number(m[1]), m[3]
	if part == "morning" {
		half = cmp.Or(half, "am")
	} else if part != "" {
		half = cmp.Or(half, "pm")
	}
	twentyFourHour := hour > 12 || len(m[1]+m[2]) == len("0930")
	switch {
	case half == "" && !twentyFourHour:
		return "", "", false, errHalfDay
	case half == "pm" && hour < 12:
		hour += 12
	case half == "am" && hour == 12:
		hour = 0
	}
	time = fmt.Sprintf("%02d:%02d", hour, number(m[2]))
	if !storedTime.MatchString(time) || contradicts(hour, half, part) {
		return "", "", false, errTime
	}
	mayBePM = half == "" && (hour == 10 || hour == 11)
	return strings.Replace(text, said, " ", 1), time, mayBePM, nil
}

// contradicts reports whether an hour is not in its half or part of the day. In
// "tonight at 1" and "morning at 12:30", the day or the hour is in doubt.
func contradicts(hour int, half, part string) bool {
	switch part {
	case "morning":
		return hour == 0 || hour >= 12
	case "afternoon":
		return hour < 12 || hour > 18
	case "evening":
		return hour < 16
	}
	return half == "am" && hour > 12
}
