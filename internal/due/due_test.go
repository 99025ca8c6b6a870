package due

import (
	"errors"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func inNewYork(t *testing.T, when string) time.Time {
	t.Helper()
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	now, err := time.ParseInLocation("2006-01-02 15:04", when, zone)
	if err != nil {
		t.Fatal(err)
	}
	return now
}

// On this Wednesday evening it is already Thursday in UTC.
const wednesday = "2027-01-06 21:30"

func wantDates(t *testing.T, now string, table map[string][]string) {
	t.Helper()
	for want, texts := range table {
		for _, text := range texts {
			if got, err := Parse(text, inNewYork(t, now)); err != nil || got.String() != want {
				t.Errorf("%q at %s: %q, %v; want %s", text, now, got, err, want)
			}
		}
	}
}

func TestParse(t *testing.T) {
	t.Parallel()
	wantDates(t, wednesday, map[string][]string{
		"2027-01-06": {"today", " Today. ", "end of day", "by the end of the day", "in 0 days", "this Wednesday", "Jan 6", "later today"},
		"2027-01-07": {"tomorrow", "in a day", "in 1 day", "Thursday", "thurs"},
		"2027-01-08": {"2027-01-08", "2027/1/8", "２０２７‑０１‑０８", "Friday", "on FRI", "this Friday", "this coming Friday", "in two days",
			"the day after tomorrow", "Jan 8", "Jan. 8th, 2027", "8 January 2027", "the 8th of January", "Friday, 8 January", "Fri 8 Jan",
			"2027-01-08T00:00:00.000-05:00", "2027-01-08T00:00:00", "2027-01-08T23:59:59Z", "in_2_days", "January eighth"},
		"2027-01-06 evening":   {"tonight", "this evening"},
		"2027-01-07 morning":   {"tomorrow morning", "Thursday in the morning"},
		"2027-01-07 afternoon": {"tomorrow afternoon"},
		"2027-01-07 evening":   {"by tomorrow night", "tomorrow at night"},
		"2027-01-11":           {"Monday", "next Monday", "Monday next week"},
		"2027-01-15":           {"Friday next week", "next week on Friday"},
		"2027-01-13":           {"Wednesday", "next Wednesday", "in a week"},
		"2027-01-13 09:00":     {"Wednesday at 9am"},
		"2027-01-31":           {"January thirty-first"},
		"2027-02-05":           {"in 30 days", "in thirty days"},
		"2027-10-05":           {"October 5"},
		"2026-12-06":           {"2026-12-06"},
		"2027-01-06 22:00":     {"10pm", "tonight at 10", "tonight at 10pm", "in half an hour", "in 30 minutes"},
		"2027-01-07 00:30":     {"in 3 hours", "tomorrow 12:30am", "tomorrow 00:30"},
		"2027-01-07 09:30":     {"9.30 a.m. tomorrow", "09:30", "tomorrow 09:30 AM", "tomorrow morning at 9:30"},
		"2027-01-07 10:00":     {"tomorrow 10:00", "10am"},
		"2027-01-07 12:00":     {"tomorrow at noon", "tomorrow 12pm"},
		"2027-01-07 15:00": {"tomorrow at 3pm", "3 P.M. tomorrow", "tomorrow afternoon at 3", "3pm", "tomorrow at three pm",
			"2027-01-07 15:00", "2027-01-07T15:00:00", "2027-01-07T21:00+01:00", "2027-01-07T15:00:00-0500", "2027-01-07 at 3pm", "Thursday 7 January 2027 at 15:00"},
	})
}

func TestDaysAreCountedOnTheCalendar(t *testing.T) {
	t.Parallel()
	wantDates(t, "2027-03-13 23:30", map[string][]string{ // the next day has 23 hours
		"2027-03-14": {"tomorrow"}, "2027-03-15": {"in 2 days"}, "2027-03-14 04:30": {"in 4 hours"}, "2027-03-14 08:00": {"2027-03-14T12:00:00Z"},
	})
	wantDates(t, "2027-11-07 00:30", map[string][]string{"2027-11-08": {"tomorrow"}}) // this one has 25
	wantDates(t, "2027-12-31 12:00", map[string][]string{"2028-02-29": {"Feb 29"}, "2028-01-01": {"tomorrow"}})
}

func TestTextWithoutOneReadingIsRefused(t *testing.T) {
	t.Parallel()
	for want, texts := range map[error][]string{
		errUnknown: {" ", "soon", "next week", "this weekend", "overdue", "in a few days", "in -3 days", "in 99999 days", "March", "2027", "8", "Friday or Monday",
			"every Friday", "last Friday", "before Friday", "not tomorrow", "tomorrow 3pm PST", "tomorrow 3pm to 4pm", "1/2/27", "03/04", "3.4.2027", "at 9.30",
			"Monday this week", "until Friday", "a March", "2027-01-08 09:00-10:00",
			"tomorrow at midnight", "last night", "in a fortnight", strings.Repeat("today ", 100),
			"2027-02-29", "2027-13-01", "April 31", "2027-01-08T25:00", "0000-00-00", "0001-01-01",
			"tomorrow night at 1", "tonight at 12", "tomorrow morning at 12:30", "tomorrow morning at 3pm",
			"tomorrow at 3", "at 8 o'clock", "tomorrow at 12", "8 January at 2030",
			"the 5th", "in 2 months", "end of the month"},
		errTime:      {"tomorrow 24:30", "tomorrow 15am", "Friday 3:30", "today at 7:30", "today at 10:30", "10:30"},
		errWeekday:   {"Monday 8 January", "Saturday 8 January"},
		errWhichWeek: {"next Friday", "next Sunday", "Sunday next week", "Wednesday 22:00", "Wednesday evening"},
		errWhichYear: {"January 5"},
		errZone:      {"2027-01-09T00:00:00Z", "2027-01-09T00:01:00Z"},
		errLongAgo:   {"2026-12-05", "8 January 2025"},
	} {
		for _, text := range texts {
			got, err := Parse(text, inNewYork(t, wednesday))
			if !errors.Is(err, want) || !strings.Contains(err.Error(), "Today is Wednesday 6 January 2027.") {
				t.Errorf("%q: %q, %v; want %v", text, got, err, want)
			}
		}
	}
}

func stored(t *testing.T, text string) Date {
	t.Helper()
	d, ok := ParseStored(text)
	if !ok {
		t.Fatalf("%q is no date", text)
	}
	return d
}

func TestAPeriodHoldsTheDatesFromItsFirstToItsLast(t *testing.T) {
	t.Parallel()
	// Each row is the date before the period, its first, its last and the date after it.
	for text, row := range map[string][4]string{
		"tomorrow":            {"2027-01-06", "2027-01-07 00:00", "2027-01-07", "2027-01-08 00:00"},
		"tomorrow afternoon":  {"2027-01-07 morning", "2027-01-07 12:00", "2027-01-07 afternoon", "2027-01-07"},
		"tonight":             {"2027-01-06 afternoon", "2027-01-06 18:00", "2027-01-06", "2027-01-07 morning"},
		"3pm":                 {"2027-01-06 14:59", "2027-01-06 15:00", "2027-01-06 15:00", "2027-01-06 15:01"},
		"this_week":           {"2027-01-03", "2027-01-04", "2027-01-10", "2027-01-11"},
		"the end of the week": {"2027-01-03", "2027-01-04", "2027-01-10", "2027-01-11"},
		"next week":           {"2027-01-10", "2027-01-11", "2027-01-17", "2027-01-18"},
		"the weekend":         {"2027-01-08", "2027-01-09", "2027-01-10", "2027-01-11"},
		"this month":          {"2026-12-31", "2027-01-01", "2027-01-31", "2027-02-01"},
		"next month":          {"2027-01-31", "2027-02-01", "2027-02-28", "2027-03-01"},
		"the next 7 days":     {"2027-01-05", "2027-01-06", "2027-01-13", "2027-01-14"},
		"December 30":         {"2026-12-29", "2026-12-30", "2026-12-30", "2026-12-31"},
		"overdue":             {"", "2001-01-01", "2027-01-06 21:29", "2027-01-06 21:30"},
	} {
		period, err := ParsePeriod(text, inNewYork(t, wednesday))
		for i, date := range row {
			d, _ := ParseStored(date)
			if inside := i == 1 || i == 2; err != nil || period.Contains(d) != inside {
				t.Errorf("%q is %s, %v, which is wrong about %q", text, period.InWords(), err, date)
			}
		}
	}
}

func TestFormats(t *testing.T) {
	t.Parallel()
	now := inNewYork(t, wednesday)
	for text, want := range map[string][4]string{
		"2027-01-06 15:00":     {"2027-01-06", "2027-01-06 15:00", "today 15:00", "Wednesday 6 January 2027 15:00"},
		"2027-01-08T00:00:00Z": {"2027-01-08", "2027-01-08", "Fri 8 Jan", "Friday 8 January 2027"},
		"2027-01-07 morning":   {"2027-01-07", "2027-01-07 morning", "tomorrow morning", "Thursday 7 January 2027 morning"},
		"2027-01-05":           {"2027-01-05", "2027-01-05", "yesterday", "Tuesday 5 January 2027"},
		"2028-01-08 00:00\r":   {"2028-01-08", "2028-01-08 00:00", "Sat 8 Jan 2028 00:00", "Saturday 8 January 2028 00:00"},
	} {
		d := stored(t, text)
		if got := [4]string{d.ISO(), d.String(), d.Spoken(now), d.InWords()}; got != want {
			t.Errorf("%q: %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{"", "whenever", "2027-02-30", "2027-01-08 or so", "2027-01-081 15:00", "tomorrow"} {
		if d, ok := ParseStored(text); ok || d.String()+d.InWords() != "" {
			t.Errorf("%q was read as %v", text, d)
		}
	}
}

// A model often sends back a date as a result gave it.
func TestWhatIsSaidCanBeReadBack(t *testing.T) {
	t.Parallel()
	now := inNewYork(t, wednesday)
	for days := range 800 {
		d := DayOf(now).plus(days)
		if days%2 == 1 {
			d = d.at(now.Add(time.Duration(days) * 37 * time.Minute).Format(clockLayout))
		}
		for _, text := range []string{d.String(), d.Spoken(now), d.InWords()} {
			if got, err := Parse(text, now); got != d && !errors.Is(err, errWhichYear) {
				t.Fatalf("%q: %v, %v", text, got, err)
			}
		}
	}
}
