package due

import (
	"errors"
	"slices"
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

func wantDates(t *testing.T, parse func(string, time.Time) (Date, error), now string, table map[string][]string) {
	t.Helper()
	for want, texts := range table {
		for _, text := range texts {
			if got, err := parse(text, inNewYork(t, now)); err != nil || got.String() != want {
				t.Errorf("%q at %s: %q, %v; want %s", text, now, got, err, want)
			}
		}
	}
}

func TestParse(t *testing.T) {
	wantDates(t, Parse, wednesday, map[string][]string{
		"2027-01-06": {"today", " Today. ", "end of day", "by the end of the day", "in 0 days", "this Wednesday", "Jan 6", "later today"},
		"2027-01-07": {"tomorrow", "in a day", "in 1 day", "Thursday", "thurs"},
		"2027-01-08": {"2027-01-08", "2027/1/8", "２０２７‑０１‑０８", "Friday", "on FRI", "this Friday", "this coming Friday", "in two days", "2 days from now",
			"the day after tomorrow", "Jan 8", "Jan. 8th, 2027", "8 January 2027", "the 8th of January", "8-Jan-2027", "Friday, 8 January", "Fri 8 Jan", "Friday the 8th",
			"2027-01-08T00:00:00Z", "2027-01-08T00:00:00.000+01:00", "2027-01-08T00:00:00", "2027-01-08T23:59:59Z", "Friday this week", "in_2_days", "January eighth"},
		"2027-01-06 evening": {"tonight", "this evening"},
		"2027-01-07 morning": {"tomorrow morning", "Thursday in the morning"},
		"2027-01-07 evening": {"by tomorrow night"},
		"2027-01-11":         {"Monday", "next Monday", "Monday next week"},
		"2027-01-13":         {"Wednesday", "next Wednesday", "in a week", "a week from today", "in one week's time", "13/1/2027", "1/13"},
		"2027-01-15":         {"Friday next week", "next week on Friday", "a week from Friday"},
		"2027-01-31":         {"end of the month", "the 31st", "January thirty-first"},
		"2027-02-05":         {"the 5th", "in 30 days", "in thirty days"},
		"2028-01-05":         {"January 5"},
		"2024-05-01":         {"2024-05-01"},
		"2027-01-06 22:00":   {"10pm", "tonight at 10", "in half an hour", "in 30 minutes", "2027-01-07T03:00:00Z"},
		"2027-01-07 00:30":   {"in 3 hours", "tomorrow 12:30am", "tomorrow 00:30"},
		"2027-01-07 09:30":   {"tomorrow 9:30", "9.30 a.m. tomorrow", "09:30"},
		"2027-01-07 12:00":   {"tomorrow at noon", "tomorrow 12pm"},
		"2027-01-07 15:00": {"tomorrow at 3pm", "3 P.M. tomorrow", "tomorrow afternoon at 3", "Thursday at 3 o'clock in the afternoon", "3pm", "tomorrow at three pm",
			"2027-01-07 15:00", "2027-01-07T15:00:00", "2027-01-07T21:00+01:00", "2027-01-07T15:00:00-0500", "2027-01-07 at 3pm", "Thursday 7 January 2027 at 15:00"},
	})
}

func TestDaysAreCountedOnTheCalendar(t *testing.T) {
	wantDates(t, Parse, "2027-03-13 23:30", map[string][]string{ // the next day has 23 hours
		"2027-03-14": {"tomorrow"}, "2027-03-15": {"in 2 days"}, "2027-03-14 04:30": {"in 4 hours"}, "2027-03-14 08:00": {"2027-03-14T12:00:00Z"},
	})
	wantDates(t, Parse, "2027-11-07 00:30", map[string][]string{"2027-11-08": {"tomorrow"}}) // this one has 25
	wantDates(t, Parse, "2027-12-31 12:00", map[string][]string{"2028-02-29": {"in 2 months", "Feb 29"}, "2028-01-01": {"tomorrow"}, "2028-12-31": {"in a year"}})
}

func TestParseBy(t *testing.T) {
	wantDates(t, ParseBy, wednesday, map[string][]string{
		"2027-01-05": {"yesterday", "overdue", "past due"},
		"2027-01-06": {"today", "now"},
		"2027-01-10": {"this week", "this_week", "the end of the week", "the weekend"},
		"2027-01-13": {"the next 7 days", "within a week"},
		"2027-01-17": {"next week", "end of next week"},
		"2027-01-31": {"this month", "January", "end of January"},
		"2027-02-28": {"next month"},
		"2027-12-31": {"this year"},
		"2026-12-30": {"December 30"},
	})
}

func TestTextWithoutOneReadingIsRefused(t *testing.T) {
	for want, texts := range map[error][]string{
		errUnknown: {"", "soon", "next week", "this weekend", "overdue", "in a few days", "in -3 days", "in 99999 days", "March", "2027", "8", "Friday or Monday",
			"every Friday", "last Friday", "before Friday", "not tomorrow", "tomorrow 3pm PST", "tomorrow 3pm to 4pm", "tomorrow night at 1", "1/2/27",
			"morning", strings.Repeat("today ", 100)},
		errNoSuch:   {"2027-02-29", "2027-13-01", "April 31", "2027-01-08T25:00", "tomorrow 24:30", "13/13/2027", "0000-00-00", "in 9999 years"},
		errOrder:    {"03/04", "3.4.2027"},
		errWeekday:  {"Monday 8 January"},
		errWhichOne: {"next Friday", "next Sunday", "Sunday next week"},
		errHalfDay:  {"tomorrow at 3", "Friday 3:30", "at 8 o'clock"},
	} {
		for _, text := range texts {
			if got, err := Parse(text, inNewYork(t, wednesday)); !errors.Is(err, want) || !got.IsZero() {
				t.Errorf("%q: %q, %v; want %v", text, got, err, want)
			}
		}
	}
}

func TestARetryHasTheSameKey(t *testing.T) {
	key := func(text string, later time.Duration) string {
		d, err := Parse(text, inNewYork(t, wednesday).Add(later))
		if err != nil {
			t.Fatal(err)
		}
		return d.Key()
	}
	if key("in an hour", 0) != key("in 60 minutes", time.Minute) || key("Friday", 0) != key("2027-01-08", time.Minute) {
		t.Error("a retry is another write")
	}
	if key("in an hour", 0) == key("in 2 hours", 0) || key("Friday morning", 0) == key("Friday evening", 0) {
		t.Error("two times are one write")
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

func TestFormats(t *testing.T) {
	now := inNewYork(t, wednesday)
	for text, want := range map[string][4]string{
		"2027-01-06 15:00":     {"2027-01-06", "2027-01-06 15:00", "today 15:00", "Wednesday 6 January 2027 at 15:00"},
		"2027-01-07":           {"2027-01-07", "2027-01-07", "tomorrow", "Thursday 7 January 2027"},
		"2027-01-08T00:00:00Z": {"2027-01-08", "2027-01-08", "Fri 8 Jan", "Friday 8 January 2027"},
		"2027-01-07 morning":   {"2027-01-07", "2027-01-07 morning", "tomorrow in the morning", "Thursday 7 January 2027 in the morning"},
		"2027-01-05":           {"2027-01-05", "2027-01-05", "yesterday", "Tuesday 5 January 2027, in the past"},
		"2028-01-08 00:00\r":   {"2028-01-08", "2028-01-08 00:00", "Sat 8 Jan 2028 00:00", "Saturday 8 January 2028 at 00:00"},
	} {
		d := stored(t, text)
		if got := [4]string{d.ISO(), d.String(), string(d.AppendSpoken(nil, now)), d.InWords(now)}; got != want {
			t.Errorf("%q: %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{"", "whenever", "2027-02-30", "2027-01-08 or so", "tomorrow"} {
		if d, ok := ParseStored(text); ok || d.String()+string(d.AppendSpoken(nil, now))+d.InWords(now) != "" {
			t.Errorf("%q was read as %v", text, d)
		}
	}
}

func TestAListsDatesNeedNoMemory(t *testing.T) {
	now, text := inNewYork(t, wednesday), make([]byte, 0, 100)
	allocations := testing.AllocsPerRun(10, func() {
		d, _ := ParseStored("2027-01-08 15:00")
		text = d.AppendSpoken(d.AppendTime(d.AppendISO(text[:0])), now)
	})
	if allocations != 0 || string(text) != "2027-01-0815:00Fri 8 Jan 15:00" {
		t.Errorf("%q took %v allocations", text, allocations)
	}
}

func TestOrder(t *testing.T) {
	var dates []Date
	for _, text := range []string{"2026-12-31", "2027-01-08 00:00", "2027-01-08 morning", "2027-01-08 15:00", "2027-01-08 evening", "2027-01-08", "2027-02-01 09:00"} {
		dates = append(dates, stored(t, text))
	}
	for i, a := range dates {
		for j, b := range dates {
			if (a.Compare(b) < 0) != (i < j) || a.OnOrBefore(b) != (a.ISO() <= b.ISO()) {
				t.Errorf("%v against %v: %d, %t", a, b, a.Compare(b), a.OnOrBefore(b))
			}
		}
	}
	if slices.ContainsFunc(dates, Date{}.OnOrBefore) {
		t.Error("no date is before a date")
	}
}

// A model often sends back a date as a result gave it.
func TestWhatIsSaidCanBeReadBack(t *testing.T) {
	now := inNewYork(t, wednesday)
	for days := range 800 {
		d := dayOf(now).plus(days)
		if days%2 == 1 {
			d = d.at(days * 37 % minutesInDay)
		}
		for _, text := range []string{d.String(), string(d.AppendSpoken(nil, now)), d.InWords(now)} {
			if got, err := Parse(text, now); got != d {
				t.Fatalf("%q: %v, %v", text, got, err)
			}
		}
	}
}
