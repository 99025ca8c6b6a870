package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/standin"
)

func (r result) titles(t reporter) (titles []string) {
	t.Helper()
	for _, task := range decode[page](t, r.data).Tasks {
		titles = append(titles, task.Title)
	}
	return titles
}

func (r result) wantTitles(t reporter, want ...string) result {
	t.Helper()
	if got := r.want(t, "ok").titles(t); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q in %v", got, want, r)
	}
	return r
}

func (r result) wantCaveat(t reporter, want bool) {
	t.Helper()
	if decode[page](t, r.data).Incomplete != want || strings.Contains(r.text, "may be incomplete") != want {
		t.Fatalf("want a caveat: %v, got %v", want, r)
	}
}

func fillerTasks(count int) []standin.Task {
	tasks := make([]standin.Task, count)
	for i := range tasks {
		tasks[i].Title = fmt.Sprint("Filler ", i)
	}
	return tasks
}

func TestFiltersCountAndPageTheMatches(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	c := r.caller()
	c.call(create, `{"title":"Late","due_date":"2031-01-09","labels":["#Home"],"priority":"urgent"}`)
	c.call(create, `{"title":"Morning","due_date":"2031-01-08 09:00","context":"@Errands"}`)
	c.call(create, `{"title":"Early","due_date":"2031-01-07","labels":["home","diy"]}`)
	c.call(create, `{"title":"Done","labels":["home"],"priority":"urgent"}`)
	r.army.SetStatus(r.army.Tasks()[3].ID, "done")
	r.army.Add(fillerTasks(120)...)

	c.call(list, `{"due_by":"2031-01-08"}`).wantTitles(t, "Early", "Morning").want(t, "ok", "2 tasks:", "09:00").wantCaveat(t, false)
	c.call(list, `{"priority":"urgent"}`).wantTitles(t, "Late")
	c.call(list, `{"context":"errands"}`).wantTitles(t, "Morning")
	c.call(list, `{"label":"@HOME","due_by":"2031-12-31","limit":1}`).wantTitles(t, "Early").want(t, "ok", "Tasks 1 to 1 of 2:", "offset 1.")
	c.call(list, `{"label":"home","due_by":"2031-12-31","offset":1}`).wantTitles(t, "Late")
	c.call(list, `{"priority":"normal","limit":1}`).want(t, "ok", "of 122:")
	c.call(search, `{"query":"*","label":"home","priority":"urgent"}`).wantTitles(t, "Late", "Done")
	c.call(list, `{"labels":["diy"],"due_date":"2031-01-08"}`).wantTitles(t, "Early")
	c.call(search, `{"query":"urgent"}`).wantTitles(t).want(t, "ok", "Near misses:\n- Late")
	c.call(list, `{"label":"errands"}`).wantTitles(t).want(t, "ok", "No tasks match. Near misses:\n- Morning")
	if got := c.call(list, `{"label":"zebra"}`).wantTitles(t); got.text != "No tasks match." {
		t.Fatalf("got %v", got)
	}
}

func TestAPlainListLeavesOutFinishedTasksAndCountsTheRest(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{Tasks: fillerTasks(90)})
	c := r.caller()
	c.callUsual(list).want(t, "ok", "Tasks 1 to 20 of 90:")
	if asked := r.army.Handled(standin.SubjectList); asked != 1 {
		t.Fatalf("%d requests, want 1", asked)
	}
	tasks := r.army.Tasks()
	r.army.SetStatus(tasks[88].ID, "done")
	r.army.SetStatus(tasks[3].ID, "archived")
	c.callUsual(list).want(t, "ok", "Tasks 1 to 20 of 88:")

	var seen []string
	for offset := 0; offset > 0 || seen == nil; {
		got := c.call(list, fmt.Sprintf(`{"offset":%d}`, offset))
		seen, offset = append(seen, got.titles(t)...), nextOffset(got.text)
	}
	if len(seen) != 88 || len(slices.Compact(seen)) != 88 || slices.Contains(seen, "Filler 88") || slices.Contains(seen, "Filler 3") {
		t.Fatalf("saw %q", seen)
	}
}

func TestSearchPutsTheBestFirstAndGivesASingleMatchWhole(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("It squeaks at night. ", 40) + "Use the blue can."
	r := newRig(t, standin.Options{Tasks: []standin.Task{
		{ID: taskID, Title: "Oil the garden gate", Description: long},
		{Title: "Call the smith", Description: "About the gate"},
		{Title: "Paint the gate"},
	}})
	r.army.SetStatus(r.army.Tasks()[2].ID, "completed")
	c := r.caller()
	c.call(search, `{"query":"gates"}`).wantTitles(t, "Oil the garden gate", "Call the smith", "Paint the gate").want(t, "ok", "(completed)").wantCaveat(t, false)
	c.call(search, `{"query":"gate","status":"open"}`).wantTitles(t, "Oil the garden gate", "Call the smith")
	for _, query := range []string{"oil gate", taskID[:8]} {
		got := c.call(search, `{"query":"`+query+`"}`).wantTitles(t, "Oil the garden gate").want(t, "ok", long)
		if decode[page](t, got.data).Tasks[0].Description != long {
			t.Fatalf("structuredContent lacks the description: %v", got)
		}
	}
	c.call(search, `{"query":"oil the car"}`).wantTitles(t).want(t, "ok", "No tasks match. Near misses:\n- Oil the garden gate")
}

func TestACaveatAppearsOnlyWhenItCouldChangeTheAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{Tasks: []standin.Task{{Title: "Oil the gate"}}})
	c := r.caller()
	for i := range 60 {
		c.call(create, fmt.Sprintf(`{"title":"Filler %d"}`, i))
	}
	c.call(create, `{"title":"Feed the cat"}`)
	c.call(complete, `{"title":"Feed the cat"}`).want(t, "ok")
	// Every Verification block has these letters, which crowd Bot Army's own hits.
	c.call(search, `{"query":"cat"}`).wantTitles(t, "Feed the cat").wantCaveat(t, false)
	c.call(search, `{"query":"verification"}`).wantTitles(t).wantCaveat(t, false)
	for status, caveat := range map[string]bool{"": false, "open": false, "active": false, "inbox": false, "waiting_for": true, "completed": true} {
		c.call(search, `{"query":"zebra","status":"`+status+`"}`).wantTitles(t).wantCaveat(t, caveat)
	}

	r.army.OpenBreaker(standin.SubjectSearch)
	c.call(search, `{"query":"gate"}`).wantTitles(t, "Oil the gate").wantCaveat(t, false)
	c.call(search, `{"query":"cat"}`).wantTitles(t).wantCaveat(t, true)
	c.call(search, `{"query":"filler","status":"active","context":"next"}`).wantTitles(t).wantCaveat(t, true)
	r.army.CloseBreakers()
	r.army.OpenBreaker(standin.SubjectList)
	c.call(search, `{"query":"gate"}`).wantTitles(t, "Oil the gate").wantCaveat(t, true)
	c.call(search, `{"query":"zebra"}`).want(t, unavailable, "Try again in ")
}

func TestOneBadTaskDoesNotSpoilTheOthers(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	r.answer(list, `{"ok":true,"data":{"total_count":5,"offset":0,"tasks":[
		{"id":"`+numberedID(0)+`","title":"Whole","priority":"urgent"},
		{"id":"`+numberedID(1)+`","title":7},
		{"id":"`+numberedID(2)+`","title":"Twice","title":"Again"},
		{"id":"`+numberedID(3)+`","title":"Odd","priority":4,"labels":"home"},
		{"id":"`+numberedID(4)+`","title":"Torn `+"\xff"+`\ud800"}]}}`)
	c := r.caller()
	c.callUsual(list).wantTitles(t, "Whole", "Odd", "Torn \uFFFD\uFFFD").want(t, "ok", "2 tasks could not be read").wantCaveat(t, true)
	c.call(list, `{"priority":"urgent"}`).wantTitles(t, "Whole").want(t, "ok", "3 tasks could not be read")
	c.call(complete, `{"title":"Whole"}`).want(t, ambiguous, "could not be read")

	r.answer(docs, `{"ok":true,"results":[{"heading":7},{"heading":"Restores","content":"Stop."}]}`)
	c.callUsual(docs).want(t, "ok", "Restores", "1 passage could not be read")
}

// The list is newest first, so a change among the first tasks moves all the later ones.
func TestNoTaskIsMissedWhenTheListChangesBetweenPages(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(army *standin.Army, page int){
		"one leaves": func(army *standin.Army, page int) { army.SetStatus(army.Tasks()[219-page].ID, "completed") },
		"three leave": func(army *standin.Army, page int) {
			for i := range 3 {
				army.SetStatus(army.Tasks()[219-(3*page+i)%20].ID, "completed")
			}
		},
		"one arrives": func(army *standin.Army, _ int) { army.Add(standin.Task{Title: "New"}) },
	} {
		t.Run(name, func(t *testing.T) {
			tasks := fillerTasks(220)
			for i := range 200 {
				tasks[i].Priority = "high"
			}
			r := newRig(t, standin.Options{Tasks: tasks})
			var pages atomic.Int64
			r.army.Intercept(standin.SubjectList, func(request *nats.Msg, reply []byte) {
				change(r.army, int(pages.Add(1))-1)
				standin.Deliver(request, reply)
			})
			r.caller().call(list, `{"priority":"high"}`).want(t, "ok", "of 200:").wantCaveat(t, false)
		})
	}
}

func TestAListThatCannotBeReadToItsEndSaysSo(t *testing.T) {
	t.Parallel()
	afterFirstPage := func(later standin.Interceptor) standin.Interceptor {
		return func(request *nats.Msg, reply []byte) {
			if strings.Contains(string(request.Data), `"offset":0`) {
				standin.Deliver(request, reply)
			} else {
				later(request, reply)
			}
		}
	}
	var turn atomic.Int64
	for cause, responder := range map[string]standin.Interceptor{
		"did not answer in time": afterFirstPage(standin.Drop),
		"malformed":              afterFirstPage(standin.Replace("")),
		"ignored the paging":     pager{ignoresOffset: true}.serve(numberedTasks(90)),
		"newest 10,000":          pager{}.serve(numberedTasks(10_001)),
		"order changed": func(request *nats.Msg, reply []byte) {
			tasks := numberedTasks(90)
			shift := int(turn.Add(1) % 2 * 40)
			pager{}.serve(slices.Concat(tasks[shift:], tasks[:shift]))(request, reply)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, standin.Options{Tasks: fillerTasks(90)})
			r.army.Intercept(standin.SubjectList, responder)
			c := r.caller()
			if strings.HasSuffix(cause, "in time") {
				c = r.caller(impatient)
			}
			c.call(list, `{"priority":"urgent"}`).want(t, "ok", cause).wantCaveat(t, true)
			if got := c.call(complete, `{"title":"Task 3"}`); got.outcome == "ok" || r.army.Handled(standin.SubjectComplete) > 0 {
				t.Fatalf("a task was completed: %v", got)
			}
		})
	}
}

func TestWhateverTheTextWarnsOfIsInStructuredContent(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{Tasks: []standin.Task{{ID: taskID, Title: "Oil the gate"}}, Conditions: standin.Conditions{DocsFallback: true}})
	wantWarning := func(got result, phrase string) {
		t.Helper()
		warnings := decode[struct {
			Warnings []string `json:"warnings"`
		}](t, got.want(t, "ok", phrase).data).Warnings
		if joined := strings.Join(warnings, "\n"); !strings.Contains(joined, phrase) || !strings.HasSuffix(got.text, joined) {
			t.Fatalf("want %q among the warnings of %v", phrase, got)
		}
	}
	for tool, arguments := range usualArguments {
		wantWarning(r.caller().call(tool, strings.Replace(`{"colour":1,`+arguments[1:], ",}", "}", 1)), "ignored: colour")
	}
	wantWarning(r.caller().call(create, `{"title":"T","due_date":"today"}`), "only as a note")
	wantWarning(r.caller().callUsual(docs), "loose keyword matches")
	wantWarning(r.caller().call(search, `{"query":"a","status":"claimed"}`), "may be incomplete")

	r.answer(create, fill(`{"ok":true,"data":{"task":{"id":"TASK_ID","due_date":"2031-01-08"}}}`, create))
	if got := r.caller().call(create, `{"title":"T","due_date":"2031-01-08"}`); got.text != "Created: T (due Wednesday 8 January 2031) id 7f3c2a10" {
		t.Fatalf("a stored due date gives %v", got)
	}
}

func TestATextOnlyCallerGetsNoStructuredContent(t *testing.T) {
	t.Parallel()
	c := newRig(t, standin.Options{Tasks: []standin.Task{{ID: taskID, Title: "Oil the gate"}}}).caller()
	c.grant.TextOnly = true
	for tool := range usualArguments {
		if got := c.callUsual(tool).want(t, "ok"); got.data != nil {
			t.Errorf("%s: %v", tool, got)
		}
	}
}
