package due

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

var (
	partOfDay = regexp.MustCompile(`\b(?:in the )?(morning|afternoon|evening)\b`)
	halfOf    = map[string]string{"morning": "am", "afternoon": "pm", "evening": "pm"}
	// A bare number is an hour only after "at", or else it could be a day.
	clockTime = regexp.MustCompile(`\b(?:at )?\d\d?(?:[:.]\d\d)? ?[ap]m\b|\b\d\d?:\d\d(?::00)?\b|\bat \d\d?(?: |$)`)
	// The hour, the minutes, and am or pm, in what clockTime has matched.
	clockFields = regexp.MustCompile(`(\d+)[:.]?(\d*) ?([ap]m)?`)
	// In "tonight at 1" and "morning at 12:30", the day or the hour is in doubt.
	hoursOf = map[string][2]int{"": {0, 23}, "morning": {1, 11}, "afternoon": {12, 18}, "evening": {16, 23}}
)

// cutTime takes the time of day out of text, as "15:00", a part of the day or "".
// A time with neither am, pm nor a part of the day must be written as 09:30 or 15:00.
func cutTime(text string) (rest, clock string, err error) {
	var part string
	if m := partOfDay.FindStringSubmatch(text); m != nil {
		text = strings.Replace(text, m[0], " ", 1)
		part = m[1]
	}
	said := clockTime.FindString(text)
	if said == "" {
		return text, part, nil
	}
	m := clockFields.FindStringSubmatch(said)
	hour := number(m[1])
	half := cmp.Or(m[3], halfOf[part])
	digits := m[1] + ":" + cmp.Or(m[2], "00")
	t, err := time.Parse("3:04pm", digits+half)
	if half == "" || hour > 12 {
		t, err = time.Parse(clockLayout, digits)
	}
	switch {
	case half == "" && hour <= 12 && len(m[1]+m[2]) < len("0930"):
		return "", "", errHalfDay
	case err != nil, t.Hour() < hoursOf[part][0], t.Hour() > hoursOf[part][1], half == "am" && hour > 12:
		return "", "", errTime
	}
	return strings.Replace(text, said, " ", 1), t.Format(clockLayout), nil
}
