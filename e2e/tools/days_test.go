package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A calendar is a time zone in which it is now between 10:00 and 11:00, so no test meets midnight.
type calendar struct {
	zone string
	now  time.Time
}

func newCalendar() calendar {
	zone := fmt.Sprintf("Etc/GMT%+d", (time.Now().UTC().Hour()+2)%24-12)
	return calendar{zone, time.Now().In(testbed.Must(time.LoadLocation(zone)))}
}

func (c calendar) day(ahead int) string { return c.now.AddDate(0, 0, ahead).Format(time.DateOnly) }

func (c calendar) today() string { return "Today is " + c.now.Format("Monday 2 January 2006") }

func (c calendar) start(t *testing.T, tasks ...standin.Task) *testbed.Rig {
	t.Helper()
	return testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: tasks}, Env: testbed.Env{"TZ": c.zone}, Unlimited: true})
}

func wantFound(t *testing.T, got testbed.Result, want ...string) {
	t.Helper()
	var titles []string
	for _, task := range got.Want(t, "ok").Data.Tasks {
		titles = append(titles, task.Title)
	}
	if !slices.Equal(titles, want) {
		t.Errorf("found %q, want %q in %q", titles, want, got.Text)
	}
}

func TestDueOnFindsOneDayOrPeriodAndSaysWhichItIs(t *testing.T) {
	t.Parallel()
	c := newCalendar()
	nextMonday := 7 - int(c.now.Weekday()+6)%7
	tasks := []standin.Task{
		{Title: "Vet", Description: "Due: " + c.day(1) + " 15:00"},
		{Title: "Bins", DueDate: c.day(1)},
		{Title: "Pills", Description: "Due: " + c.day(1) + " 08:00"},
		{Title: "Trip starts", DueDate: c.day(nextMonday + 1)},
		{Title: "Trip ends", DueDate: c.day(nextMonday + 6)},
		{Title: "Trip photos", DueDate: c.day(nextMonday + 7)},
		{Title: "Trip tickets", DueDate: c.day(nextMonday - 8)},
	}
	for i := range 22 {
		tasks = append(tasks, standin.Task{Title: "Old", DueDate: c.day(-10 - i)})
	}
	rig := c.start(t, tasks...)
	tomorrow := c.now.AddDate(0, 0, 1).Format("Monday 2 January 2006")
	wantFound(t, rig.Call(list, `{"due_on":"tomorrow"}`).Want(t, "ok", c.today(), "Due on "+tomorrow), "Pills", "Vet", "Bins")
	wantFound(t, rig.Call(list, `{"due_on":"tomorrow morning"}`), "Pills")
	wantFound(t, rig.Call(list, `{"due_on":"tomorrow","due_by":"tomorrow 3pm"}`), "Pills", "Vet")
	wantFound(t, rig.Call(list, `{"due_on":"tomorrow morning","due_by":"in 3 days"}`), "Pills")
	wantFound(t, rig.Call(search, `{"query":"trip","due_on":"next week"}`), "Trip starts", "Trip ends")
	wantFound(t, rig.Call(list, `{"due_on":"in 90 days"}`).Want(t, "ok", c.today(), "No tasks match."))
	wantFound(t, rig.Call(list, `{"due_on":"`+c.day(1)+`T23:59:59"}`), "Pills", "Vet", "Bins")
	for _, inDoubt := range []string{"soon", c.now.Weekday().String()} {
		rig.Call(list, `{"due_on":"`+inDoubt+`"}`).Want(t, "invalid_arguments", "due_on", c.today())
	}
}

func TestOverdueComparesTimes(t *testing.T) {
	t.Parallel()
	c := newCalendar()
	rig := c.start(t,
		standin.Task{Title: "Early", Description: "Due: " + c.day(0) + " 07:00"},
		standin.Task{Title: "Late", Description: "Due: " + c.day(0) + " 19:00"},
		standin.Task{Title: "Any time", DueDate: c.day(0)})
	for _, filter := range []string{"due_by", "due_on"} {
		wantFound(t, rig.Call(list, `{"`+filter+`":"overdue"}`).Want(t, "ok", "overdue since today 07:00"), "Early")
	}
	wantFound(t, rig.Call(list, `{"due_by":"today 6pm"}`), "Early")
	wantFound(t, rig.Call(list, `{"due_by":"today"}`), "Early", "Late", "Any time")
}

func TestADueDateInDoubtIsRefusedWithTodaysDate(t *testing.T) {
	t.Parallel()
	c := newCalendar()
	rig := c.start(t)
	otherDayHere := c.day(7) + "T00:00:00+14:00"
	for _, said := range []string{
		c.day(-730), c.day(-32), "today at 7:30", "at 9.30", "tomorrow morning at 12:30", "Monday this week",
		c.now.Weekday().String() + " 18:00", otherDayHere, "03/04", "8 January at 2230",
	} {
		t.Run(said, func(t *testing.T) {
			testbed.NewClient(t, rig.URL, testbed.Token).Call(create, fmt.Sprintf(`{"title":"Vet","due_date":%q}`, said)).
				Want(t, "invalid_arguments", "due_date", c.today())
		})
	}
	wantHandled(t, rig, standin.SubjectCreate, 0)
	rig.Call(create, `{"title":"Vet","due_date":"yesterday"}`).Want(t, "ok", "in the past")
}

func TestTheModelIsToldThatNothingRingsAndThatEachItemIsATask(t *testing.T) {
	t.Parallel()
	rig := newCalendar().start(t)
	client := rig.Client(testbed.Token)
	catalogue := client.RPC("tools/list", "{}").Raw
	handshake := client.RPC("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`).Raw
	for _, text := range []string{catalogue, handshake} {
		for _, phrase := range []string{"Nothing rings or repeats", "cannot be changed", "one task"} {
			if !strings.Contains(text, phrase) {
				t.Errorf("%q is missing from %s", phrase, text)
			}
		}
	}
	if got := rig.Call(create, `{"title":"Vet","due_date":"in 3 days"}`).Want(t, "ok"); strings.Contains(got.Text, "note") {
		t.Errorf("a person would hear %q", got.Text)
	}
}

func TestACompletedTaskShowsItsDayInTheBridgesZone(t *testing.T) {
	t.Parallel()
	c := newCalendar()
	midnight := time.Date(c.now.Year(), c.now.Month(), c.now.Day(), 0, 0, 0, 0, c.now.Location()).UTC()
	rig := c.start(t,
		standin.Task{Title: "Before", Status: "completed", CompletedAt: midnight.Add(-time.Minute).Format("2006-01-02T15:04:05")},
		standin.Task{Title: "After", Status: "completed", CompletedAt: midnight.Add(time.Minute).Format(time.RFC3339)})
	got := rig.Call(search, `{"query":"*","status":"completed"}`).Want(t, "ok", "After (completed today)", "Before (completed yesterday)")
	wantFound(t, got, "After", "Before")
}
