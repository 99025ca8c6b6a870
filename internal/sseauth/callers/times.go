package callers

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseSpan reads a length of time such as 8s, 1h30m or 90d.
func ParseSpan(typed string) (time.Duration, error) {
	text := strings.ToLower(strings.ReplaceAll(typed, " ", ""))
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	} else if span, err := time.ParseDuration(text); err == nil && span >= 0 {
		return span, nil
	}
	return 0, fmt.Errorf("%s is not a length of time: give a number and its unit, such as 8s, 30m, 12h or 90d", quote(typed))
}

// ParseExpiry reads a length of time from now, a time to come, or "never", which is zero.
func ParseExpiry(typed string, now time.Time) (time.Time, error) {
	end, err := readExpiry(typed)
	if span, spanErr := ParseSpan(typed); spanErr == nil {
		end = now.Add(span)
	} else if err != nil {
		return end, fmt.Errorf("%s is not a length of time such as 12h or 90d, a date such as 2027-03-31, or never", quote(typed))
	}
	if !end.IsZero() && end.Sub(now) < time.Second {
		return end, fmt.Errorf("%q is not in the future: for no expiry, say never", typed)
	}
	return end, nil
}

func readExpiry(text string) (time.Time, error) {
	if strings.EqualFold(text, "never") {
		return time.Time{}, nil
	}
	return readTime(text)
}

// timeLayouts are YAML's times, and other dates that have one reading, which
// 03/04/2027 has not. Seconds may have a fraction. With no zone, a time is UTC.
var timeLayouts = []string{
	"2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006",
	"2006-1-2 15:4:5", "2006-1-2t15:4:5Z07:00",
	"2006-1-2T15:4:5Z07:00", "2006-1-2T15:4:5 Z07:00", "2006-1-2T15:4:5Z0700", "2006-1-2T15:4:5 Z0700",
	"2006-1-2 15:4:5Z07:00", "2006-1-2 15:4:5 Z07:00", "2006-1-2 15:4:5Z0700", "2006-1-2 15:4:5 Z0700",
}

func readTime(text string) (time.Time, error) {
	for _, layout := range timeLayouts {
		// The year 1 would be taken for never.
		if t, err := time.Parse(layout, strings.TrimSpace(text)); err == nil && t.Unix() > 0 {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is not a time such as 2027-03-31 or 2027-03-31T12:00:00Z", quote(text))
}
