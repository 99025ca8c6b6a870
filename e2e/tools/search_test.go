package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"aipibridge/internal/standin"
)

func (r rawResult) titles(t *testing.T) (titles []string) {
	t.Helper()
	for _, task := range decode[taskPage](t, r.data).Tasks {
		titles = append(titles, task.Title)
	}
	return titles
}

func (r rawResult) wantTitles(t *testing.T, want ...string) rawResult {
	t.Helper()
	if got := r.Want(t, "ok").titles(t); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q in %v", got, want, r)
	}
	return r
}

func (r rawResult) wantCaveat(t *testing.T, want bool) {
	t.Helper()
	if decode[taskPage](t, r.data).Incomplete != want || strings.Contains(r.Text, "may be incomplete") != want {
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
	rig := startWithCallers(t, standin.Options{})
	c := rig.caller()
	c.Call(create, `{"title":"Late","due_date":"2031-01-09","labels":["#Home"],"priority":"urgent"}`)
	c.Call(create, `{"title":"Morning","due_date":"2031-01-08 09:00","context":"@Errands"}`)
	c.Call(create, `{"title":"Early","due_date":"2031-01-07","labels":["home","diy"]}`)
	c.Call(create, `{"title":"Done","labels":["home"],"priority":"urgent"}`)
	rig.Army.SetStatus(rig.Army.Tasks()[3].ID, "done")
	rig.Army.Add(fillerTasks(120)...)

	c.Call(list, `{"due_by":"2031-01-08"}`).wantTitles(t, "Early", "Morning").Want(t, "ok", "2 tasks:", "09:00").wantCaveat(t, false)
	c.Call(list, `{"priority":"urgent"}`).wantTitles(t, "Late")
	c.Call(list, `{"context":"errands"}`).wantTitles(t, "Morning")
	c.Call(list, `{"label":"@HOME","due_by":"2031-12-31","limit":1}`).wantTitles(t, "Early").Want(t, "ok", "Tasks 1 to 1 of 2:", "offset 1.")
	c.Call(list, `{"label":"home","due_by":"2031-12-31","offset":1}`).wantTitles(t, "Late")
	c.Call(list, `{"priority":"normal","limit":1}`).Want(t, "ok", "of 122:")
	c.Call(search, `{"query":"*","label":"home","priority":"urgent"}`).wantTitles(t, "Late", "Done")
	c.Call(search, `{"query":"All my tasks","priority":"urgent"}`).wantTitles(t, "Late", "Done")
	c.Call(list, `{"labels":["diy"],"due_date":"2031-01-07"}`).wantTitles(t, "Early")
	c.Call(search, `{"query":"urgent"}`).wantTitles(t).Want(t, "ok", "use due_on or priority")
	c.Call(list, `{"label":"errands"}`).wantTitles(t).Want(t, "ok", "No tasks match. Near misses:\n- Morning")
}

func TestAPlainListLeavesOutFinishedTasksAndCountsTheRest(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{Tasks: fillerTasks(90)})
	c := rig.caller()
	c.callUsual(list).Want(t, "ok", "Tasks 1 to 20 of 90:")
	if asked := rig.Army.Handled(standin.SubjectList); asked != 1 {
		t.Fatalf("%d requests, want 1", asked)
	}
	tasks := rig.Army.Tasks()
	rig.Army.SetStatus(tasks[88].ID, "done")
	rig.Army.SetStatus(tasks[3].ID, "archived")
	c.callUsual(list).Want(t, "ok", "Tasks 1 to 20 of 88:")

	var seen []string
	for offset := 0; offset > 0 || seen == nil; {
		got := c.Call(list, fmt.Sprintf(`{"offset":%d}`, offset))
		seen, offset = append(seen, got.titles(t)...), nextOffset(got.Text)
	}
	if len(seen) != 88 || len(slices.Compact(seen)) != 88 || slices.Contains(seen, "Filler 88") || slices.Contains(seen, "Filler 3") {
		t.Fatalf("saw %q", seen)
	}
}

func TestSearchPutsTheBestFirstAndGivesASingleMatchWhole(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("It squeaks at night. ", 40) + "Use the blue can."
	rig := startWithCallers(t, standin.Options{Tasks: []standin.Task{
		{ID: taskID, Title: "Oil the garden gate", Description: long},
		{Title: "Call the smith", Description: "About the gate"},
		{Title: "Paint the gate"},
	}})
	rig.Army.SetStatus(rig.Army.Tasks()[2].ID, "completed")
	c := rig.caller()
	c.Call(search, `{"query":"gates"}`).wantTitles(t, "Oil the garden gate", "Call the smith", "Paint the gate").Want(t, "ok", "(completed today)").wantCaveat(t, false)
	c.Call(search, `{"query":"gate","status":"open"}`).wantTitles(t, "Oil the garden gate", "Call the smith")
	for _, query := range []string{"oil gate", taskID[:8]} {
		got := c.Call(search, `{"query":"`+query+`"}`).wantTitles(t, "Oil the garden gate").Want(t, "ok", long)
		if decode[taskPage](t, got.data).Tasks[0].Description != long {
			t.Fatalf("structuredContent lacks the description: %v", got)
		}
	}
	c.Call(search, `{"query":"oil the car"}`).wantTitles(t).Want(t, "ok", "No tasks match. Near misses:\n- Oil the garden gate")
}

func TestACaveatAppearsOnlyWhenItCouldChangeTheAnswer(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{Tasks: []standin.Task{{Title: "Oil the gate"}}})
	c := rig.caller()
	for i := range 60 {
		c.Call(create, fmt.Sprintf(`{"title":"Filler %d"}`, i))
	}
	c.Call(create, `{"title":"Feed the cat"}`)
	c.Call(complete, `{"title":"Feed the cat"}`).Want(t, "ok")
	// Every Verification block has these letters, which crowd Bot Army's own hits.
	c.Call(search, `{"query":"cat"}`).wantTitles(t, "Feed the cat").wantCaveat(t, false)
	c.Call(search, `{"query":"verification"}`).wantTitles(t).wantCaveat(t, false)
	for status, caveat := range map[string]bool{"": false, "open": false, "active": false, "inbox": false, "waiting_for": true, "completed": true} {
		c.Call(search, `{"query":"zebra","status":"`+status+`"}`).wantTitles(t).wantCaveat(t, caveat)
	}

	rig.Army.OpenBreaker(standin.SubjectSearch)
	c.Call(search, `{"query":"gate"}`).wantTitles(t, "Oil the gate").wantCaveat(t, false)
	c.Call(search, `{"query":"cat"}`).wantTitles(t).wantCaveat(t, true)
	c.Call(search, `{"query":"filler","status":"active","context":"next"}`).wantTitles(t).wantCaveat(t, true)
	rig.Army.CloseBreakers()
	rig.Army.OpenBreaker(standin.SubjectList)
	c.Call(search, `{"query":"gate"}`).wantTitles(t, "Oil the gate").wantCaveat(t, true)
	c.Call(search, `{"query":"zebra"}`).Want(t, unavailable, "Try again in ")
}

func TestACompletedTaskIsFoundByTheSameWordsAsAnOpenOne(t *testing.T) {
	t.Parallel()
	tasks := []standin.Task{
		{Title: "Pay the rent"}, {Title: "Buy milk"}, {Title: "Send e-mail to Bob"}, {Title: "Book Zürich hotel"},
		{Title: "Eggs", Labels: []string{"shopping"}},
	}
	for i := range tasks {
		tasks[i].Status = "completed"
	}
	rig := startWithCallers(t, standin.Options{Tasks: tasks})
	c := rig.caller()
	for query, title := range map[string]string{
		"paid the rent": "Pay the rent", "bought milk": "Buy milk", "email": "Send e-mail to Bob", "zurich": "Book Zürich hotel", "shopping": "Eggs",
	} {
		c.Call(search, `{"query":"`+query+`"}`).wantTitles(t, title).wantCaveat(t, false)
	}

	// Beside an open match, only one search is made, and it must use a word that has one form.
	rig.Army.Add(standin.Task{Title: "Pay the rent for March"})
	before := rig.Army.Handled(standin.SubjectSearch)
	c.Call(search, `{"query":"paid rent"}`).wantTitles(t, "Pay the rent for March", "Pay the rent")
	c.Call(search, `{"query":"paid"}`).wantTitles(t, "Pay the rent for March", "Pay the rent")
	wantHandled(t, rig.Rig, standin.SubjectSearch, before+2)
}

func TestASearchSaysWhenCompletedTasksWereTooManyToRead(t *testing.T) {
	t.Parallel()
	tasks := fillerTasks(81)
	for i := range 80 {
		tasks[i].Status = "completed"
	}
	c := startWithCallers(t, standin.Options{Tasks: tasks}).caller()
	c.Call(search, `{"query":"filler"}`).Want(t, "ok", "Filler 80").wantCaveat(t, true)
	c.Call(search, `{"query":"zebra"}`).wantTitles(t).wantCaveat(t, true)
	c.Call(search, `{"query":"filler","status":"open"}`).wantTitles(t, "Filler 80").wantCaveat(t, false)
	c.Call(search, `{"query":"zebra","status":"open"}`).wantTitles(t).wantCaveat(t, false)
}

func TestAMissDoesNotAskForAllCompletedTasksIfTheyMayOverflowTheReply(t *testing.T) {
	t.Parallel()
	for status, overflows := range map[string]int{"claimed": 0, "completed": 1} {
		tasks := heavyTasks(45, 25_000)
		for i := range tasks {
			tasks[i].Status = status
		}
		rig := startWithCallers(t, standin.Options{Tasks: tasks})
		for range 3 {
			rig.caller().Call(search, `{"query":"zebra","status":"`+status+`"}`).wantTitles(t).wantCaveat(t, true)
			rig.Army.CloseBreakers()
		}
		// Only the list shows sizes, and it has no completed task.
		wantHandled(t, rig.Rig, standin.SubjectSearch, 3+overflows)
	}
}

func TestOneBadTaskDoesNotSpoilTheOthers(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	rig.answer(list, `{"ok":true,"data":{"total_count":5,"offset":0,"tasks":[
		{"id":"`+numbered(0)+`","title":"Whole","priority":"urgent"},
		{"id":"`+numbered(1)+`","title":7},
		{"id":"`+numbered(2)+`","title":"Twice","title":"Again"},
		{"id":"`+numbered(3)+`","title":"Odd","priority":4,"labels":"home"},
		{"id":"`+numbered(4)+`","title":"Torn `+"\xff"+`\ud800"}]}}`)
	c := rig.caller()
	c.callUsual(list).wantTitles(t, "Whole", "Odd", "Torn \uFFFD\uFFFD").Want(t, "ok", "2 tasks could not be read").wantCaveat(t, true)
	c.Call(list, `{"priority":"urgent"}`).wantTitles(t, "Whole").Want(t, "ok", "3 tasks could not be read")
	c.Call(complete, `{"title":"Whole"}`).Want(t, ambiguous, "could not be read")

	rig.answer(docs, `{"ok":true,"results":[{"heading":7},{"heading":"Restores","content":"Stop."}]}`)
	c.callUsual(docs).Want(t, "ok", "Restores", "1 passage could not be read")
}

func TestWhateverTheTextWarnsOfIsInStructuredContent(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{Tasks: []standin.Task{{ID: taskID, Title: "Oil the gate"}}, Conditions: standin.Conditions{DocsFallback: true}})
	wantWarning := func(got rawResult, phrase string) {
		t.Helper()
		warnings := decode[struct {
			Warnings []string `json:"warnings"`
		}](t, got.Want(t, "ok", phrase).data).Warnings
		if joined := strings.Join(warnings, "\n"); !strings.Contains(joined, phrase) || !strings.HasSuffix(got.Text, joined) {
			t.Fatalf("want %q among the warnings of %v", phrase, got)
		}
	}
	for tool, arguments := range usualArguments {
		wantWarning(rig.caller().Call(tool, strings.Replace(`{"colour":1,`+arguments[1:], ",}", "}", 1)), "ignored: colour")
	}
	wantWarning(rig.caller().callUsual(docs), "loose keyword matches")
	wantWarning(rig.caller().Call(search, `{"query":"a","status":"claimed"}`), "may be incomplete")
}
