package due

import (
	"cmp"
	"regexp"
	"time"
)

var (
	// "At" belongs to a time, so that "8 January at 2030" names no year.
	timeOfDay = regexp.MustCompile(`\b(?:at )?(?:morning|afternoon|evening|\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d)\b`)
	timestamp = regexp.MustCompile(`(?i)^(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(?::\d\d(?:\.\d+)?)? ?(z|utc|([+-]\d\d):?(\d\d)?)?$`)
	// The second time in "2027-01-08 09:00-10:00" would pass for a zone's offset.
	timeRange = regexp.MustCompile(` \d\d:\d\d ?-`)

	// A part of the day says am or pm. In "tonight at 1" and "morning at 12:30", the day or the hour is in doubt.
	morningHour = regexp.MustCompile(`morning at ([1-9]|1[01])(:\d\d)?(?: ?am)?$`)
	laterHour   = regexp.MustCompile(`(?:afternoon at ([1-6])|evening at ([4-9]|1[01]))(:\d\d)?(?: ?pm)?$`)
)

// parseClock returns "15:00", a part of the day or "".
func parseClock(said string) (string, error) {
	if _, found := partsOfDay[said]; found {
		return said, nil
	}
	for _, layout := range []string{"3pm", "3 pm", "3:04pm", "3:04 pm", "03:04pm", "03:04 pm", "3.04pm", "3.04 pm", clockLayout} {
		// Parse alone would take 7:30 for 07:30.
		if t, err := time.Parse(layout, said); err == nil && t.Format(layout) == said {
			return t.Format(clockLayout), nil
		}
	}
	return "", errTime
}

// Models write Z after a local time as often as after UTC, so a zone must not change the day.
func (p *parser) timestamp(day, clock, zone, zoneHours, zoneMinutes string) (Date, error) {
	written, err := time.Parse("2006-01-0215:04-0700", day+clock+cmp.Or(zoneHours, "+00")+cmp.Or(zoneMinutes, "00"))
	local := written
	if zone != "" {
		local = written.In(p.now.Location())
	}
	switch {
	case err != nil, written.IsZero():
		return Date{}, errUnknown
	case DayOf(local) != DayOf(written):
		return Date{}, errZone
	case clock == "00:00", clock == "23:59" && zone != "", clock == "23:59" && p.filter:
		return DayOf(written), nil // a model's way to write a whole day
	}
	return minuteOf(local), nil
}
