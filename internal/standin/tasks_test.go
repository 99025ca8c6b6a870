package standin_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func numbered(n int) []standin.Task {
	tasks := make([]standin.Task, n)
	for i := range tasks {
		tasks[i].Title = fmt.Sprint("t", i)
	}
	return tasks
}

func (a asker) list() reply {
	return a.ask(standin.SubjectList, `{"sort":"created_at","order":"desc"}`)
}

func (a asker) search(query string) reply { return a.ask(standin.SubjectSearch, `{"query":%q}`, query) }

func (a asker) create(title string) reply { return a.ask(standin.SubjectCreate, `{"title":%q}`, title) }

func (a asker) complete(id string) reply { return a.ask(standin.SubjectComplete, `{"task_id":%q}`, id) }

func TestATaskIsCreatedWithoutItsDueDateAndCompleted(t *testing.T) {
	army := start(t, standin.Options{Tasks: []standin.Task{{Title: "old"}}})
	created := army.ask(standin.SubjectCreate, `{"title":"new","context":"someday","due_date":"2027-03-01"}`)
	created.holds(t, `"due_date":null`, `"status":"active"`, standin.TenantID, `"correlation_id":"`)
	same(t, "list", army.list().titles(), "new,old")
	for range 2 {
		army.complete(created.Data.TaskID).holds(t, `"ok":true,"data":{}`)
	}
	same(t, "list after complete", army.list().titles(), "old")
	same(t, "status", army.Tasks()[1].Status, "completed")
}

func TestABareTaskHasTwentyFieldsInAbout500Bytes(t *testing.T) {
	encoded := standin.Task{Title: "Oil the gate"}.JSON()
	var fields map[string]jsontext.Value
	testbed.Check(t, json.Unmarshal(encoded, &fields))
	if len(fields) != 20 || len(encoded) < 450 || len(encoded) > 600 {
		t.Errorf("%d fields in %d bytes: %s", len(fields), len(encoded), encoded)
	}
}

func TestAListIsCutTo500AndOrderedOnlyOnRequest(t *testing.T) {
	army := start(t, standin.Options{Tasks: numbered(20_000)})
	for request, want := range map[string]string{
		`"limit":2,"offset":1,"order":"desc"`: "t19998,t19997",
		`"limit":2`:                           "t0,t1",
		`"offset":20000`:                      "",
		`"limit":1,"filters":{"status":"x"}`:  "t0",
	} {
		r := army.ask(standin.SubjectList, `{"sort":"created_at",%s}`, request)
		same(t, request, r.titles(), want)
		same(t, "total", r.Data.TotalCount, 20_000)
	}
	same(t, "tasks for a limit of 501", len(army.ask(standin.SubjectList, `{"limit":501}`).Data.Tasks), 500)
	if first := army.ask(standin.SubjectList, `{}`).titles(); first == army.ask(standin.SubjectList, `{}`).titles() {
		t.Errorf("a stable order without sort: %s", first)
	}
}

func TestSearchIsOneSubstringOfManyFields(t *testing.T) {
	army := start(t, standin.Options{Tasks: []standin.Task{
		{Title: "a", Description: "A squeaky GATE", Context: "next", Labels: []string{"garden"}},
		{Title: "b", Description: "gate", Status: "inbox", ID: "abcdef00-0000-4000-8000-000000000000"},
	}})
	for request, want := range map[string]string{
		`"Gate"`: "a,b", `"gate squeaky"`: "", `"nex"`: "a", `"user"`: "a,b", `"until"`: "a", `"abcdef00"`: "b", `"garden"`: "",
		`"*","filters":{"status":"inbox"}`:        "b",
		`"*","filters":{"context":"Next"}`:        "",
		`"*","filters":{"labels":["x","garden"]}`: "a",
	} {
		same(t, request, army.ask(standin.SubjectSearch, `{"query":%s}`, request).sortedTitles(), want)
	}
}

func TestSearchGivesTheSameFiftyWhateverThePage(t *testing.T) {
	army := start(t, standin.Options{Tasks: numbered(200)})
	first, paged := army.search("*"), army.ask(standin.SubjectSearch, `{"query":"*","limit":5,"offset":50}`)
	same(t, "hits", len(first.Data.Tasks), 50)
	same(t, "total", first.Data.TotalCount, 200)
	same(t, "another page", paged.titles(), first.titles())
	if strings.HasPrefix(first.titles(), "t0,t1,t2,") || strings.HasPrefix(first.titles(), "t199,t198,t197,") {
		t.Errorf("a useful order: %s", first.titles())
	}
}

func TestAListMovesAWeekOldTaskToTheInbox(t *testing.T) {
	army := start(t, standin.Options{Tasks: []standin.Task{{Title: "a", Description: "Test case: x"}}})
	army.Age(6 * 24 * time.Hour)
	army.list().holds(t, `"status":"active"`)
	army.Age(25 * time.Hour)
	army.search("a").holds(t, `"status":"active"`)
	army.list().holds(t, `"status":"active"`)
	army.awaitSweeps()
	army.search("a").holds(t, `"status":"inbox"`, `Test case: x\n\n[PUSHED_TO_BACKLOG 2`)
}

func (a asker) awaitSweeps() {
	testbed.Eventually(a.t, "the sweeps end", func() bool { return !a.Sweeping() })
}

func TestASweepReopensATaskThatIsCompletedMeanwhile(t *testing.T) {
	army := start(t, standin.Options{Tasks: []standin.Task{standin.Task{Title: "a"}.Expired()}})
	release := army.HoldSweeps()
	army.list()
	army.complete(army.Tasks()[0].ID)
	same(t, "status", army.Tasks()[0].Status, "completed")
	release()
	army.awaitSweeps()
	same(t, "list after the sweep", army.list().titles(), "a")
}

func TestTheTaskBotAnswersFromMemory(t *testing.T) {
	var tasks []standin.Task
	for status := range strings.FieldsSeq("active archived completed deleted done inbox next_action") {
		tasks = append(tasks, standin.Task{Title: status, Status: status})
	}
	army := start(t, standin.Options{Tasks: tasks})
	same(t, "list", army.list().sortedTitles(), "active,archived,done,inbox,next_action")
	same(t, "search", army.search("*").Data.TotalCount, len(tasks))
	same(t, "completing a deleted task", army.complete(army.Tasks()[3].ID).OK, true)

	army.Forget(1)
	same(t, "list after an outage", army.list().titles(), "active")
	army.RestartTaskBot()
	same(t, "list after a restart", army.list().sortedTitles(), "active,inbox")
	same(t, "search after a restart", army.search("*").sortedTitles(), "active,inbox")

	army.Set(standin.Conditions{OldTaskBot: true})
	id := army.create("new").Data.TaskID
	same(t, "the old task bot's complete after a write", army.complete(id).Error, ":not_found")
	army.list()
	same(t, "and after a list", army.complete(id).OK, true)
}

func TestBadRequestsGetTheRealErrors(t *testing.T) {
	army := start(t, standin.Options{})
	for _, c := range [][4]string{
		{standin.SubjectCreate, `{"title":`, "decode_error", ""},
		{standin.SubjectCreate, `{}`, "validation_error", "title required"},
		{standin.SubjectCreate, `{"title":" "}`, "create_failed", "{:validation_error, "},
		{standin.SubjectCreate, `{"title":"x","priority":"High"}`, "create_failed", "{:validation_error, "},
		{standin.SubjectCreate, `{"title":"` + strings.Repeat("é", 256) + `"}`, "create_failed", "{:database_unavailable, "},
		{standin.SubjectComplete, `{"task_id":"00000000-0000-4000-8000-00000000000a"}`, "complete_failed", ":not_found"},
		{standin.SubjectComplete, `{"task_id":"00000000-0000-4000-8000-00000000000A"}`, "upstream_error", ":timeout"},
		{standin.SubjectRoll, `{"notation":"2D6"}`, "validation_error", ""},
		{standin.SubjectRoll, `{"notation":"1d0"}`, "validation_error", ""},
		{standin.SubjectJobStatus, `{"job_id":"job-1"}`, "not_found", ""},
	} {
		army.ask(c[0], "%s", c[1]).holds(t, `{"ok":false,"error":"`+c[3], `"code":"`+c[2]+`"`, `"timestamp":"`)
	}
	same(t, "tasks made", len(army.Tasks()), 0)
	same(t, "a title of 255 characters", army.create(strings.Repeat("é", 255)).OK, true)
}
