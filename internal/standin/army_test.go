package standin_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

type reply struct {
	OK    bool   `json:"ok"`
	Error string `json:"error"`
	Code  string `json:"code"`
	Data  struct {
		TaskID     string         `json:"task_id"`
		Tasks      []standin.Task `json:"tasks"`
		TotalCount int            `json:"total_count"`
		Rolls      []int          `json:"rolls"`
		Modifier   int            `json:"modifier"`
		Total      int            `json:"total"`
	} `json:"data"`
	Results []struct {
		Heading string `json:"heading"`
	} `json:"results"`
	JobID  string `json:"job_id"`
	Status string `json:"status"`
	Result struct {
		Response string `json:"response"`
	} `json:"result"`
	raw string
}

func (r reply) titles() string {
	var titles []string
	for _, task := range r.Data.Tasks {
		titles = append(titles, task.Title)
	}
	return strings.Join(titles, ",")
}

type asker struct {
	*standin.Army
	t    *testing.T
	conn *nats.Conn
}

func start(t *testing.T, options standin.Options) asker {
	broker := testbed.StartBroker(t)
	return asker{broker.StartArmy(options), t, broker.Connect()}
}

func (a asker) ask(subject, format string, values ...any) reply {
	a.t.Helper()
	message, err := a.conn.Request(subject, fmt.Appendf(nil, format, values...), testbed.Patience)
	if err != nil {
		a.t.Fatal(err)
	}
	r := reply{raw: string(message.Data)}
	if err := json.Unmarshal(message.Data, &r); err != nil {
		a.t.Fatalf("%v: %s", err, r.raw)
	}
	return r
}

func TestATaskIsCreatedListedAndCompleted(t *testing.T) {
	army := start(t, standin.Options{Tasks: []standin.Task{{Title: "old"}}})
	id := army.ask(standin.SubjectCreate, `{"title":"new"}`).Data.TaskID

	listed := army.ask(standin.SubjectList, `{}`)
	if listed.titles() != "new,old" || listed.Data.Tasks[0].ID != id || listed.Data.Tasks[0].TenantID != standin.TenantID {
		t.Errorf("list = %s", listed.raw)
	}
	if !strings.Contains(listed.raw, `"due_date":null`) {
		t.Errorf("an absent field is not null: %s", listed.raw)
	}
	for range 2 {
		if r := army.ask(standin.SubjectComplete, `{"task_id":%q}`, id); !r.OK || !strings.Contains(r.raw, `"data":{}`) {
			t.Errorf("complete = %s", r.raw)
		}
	}
	if r := army.ask(standin.SubjectList, `{}`); r.titles() != "old" {
		t.Errorf("list after complete = %s", r.raw)
	}
	if tasks := army.Tasks(); len(tasks) != 2 || tasks[1].Status != "completed" {
		t.Errorf("Tasks() = %+v", tasks)
	}
}

func TestListAndSearchPageThroughManyTasks(t *testing.T) {
	tasks := make([]standin.Task, 20_000)
	for i := range tasks {
		tasks[i] = standin.Task{Title: fmt.Sprint("t", i)}
	}
	tasks[3].Description, tasks[3].Context = "A squeaky GATE", "next"
	tasks[7].Description, tasks[7].Status = "gate", "inbox"
	army := start(t, standin.Options{Tasks: tasks})

	for _, c := range []struct {
		subject, request, titles string
		total                    int
	}{
		{standin.SubjectList, `{"limit":2,"offset":1}`, "t19998,t19997", 20_000},
		{standin.SubjectList, `{"limit":2,"order":"asc"}`, "t0,t1", 20_000},
		{standin.SubjectList, `{"offset":20000}`, "", 20_000},
		{standin.SubjectSearch, `{"query":"Gate"}`, "t7,t3", 2},
		{standin.SubjectSearch, `{"query":"gate","offset":1}`, "t3", 2},
		{standin.SubjectSearch, `{"query":"*","filters":{"status":"inbox"}}`, "t7", 1},
		{standin.SubjectSearch, `{"query":"*","filters":{"context":"next"}}`, "t3", 1},
	} {
		if r := army.ask(c.subject, "%s", c.request); !r.OK || r.titles() != c.titles || r.Data.TotalCount != c.total {
			t.Errorf("%s: got %q of %d, want %q of %d", c.request, r.titles(), r.Data.TotalCount, c.titles, c.total)
		}
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	army := start(t, standin.Options{})
	for _, c := range [][3]string{
		{standin.SubjectCreate, `{"title":`, "decode_error"},
		{standin.SubjectCreate, `{"title":" "}`, "validation_error"},
		{standin.SubjectCreate, `{"title":"x","priority":"High"}`, "validation_error"},
		{standin.SubjectCreate, `{"title":"` + strings.Repeat("x", 256) + `"}`, "create_failed"},
		{standin.SubjectComplete, `{"task_id":"00000000-0000-4000-8000-000000000000"}`, "complete_failed"},
		{standin.SubjectList, `{"limit":501}`, "validation_error"},
		{standin.SubjectRoll, `{"notation":"2D6"}`, "validation_error"},
		{standin.SubjectRoll, `{"notation":"1d0"}`, "validation_error"},
		{standin.SubjectJobStatus, `{"job_id":"job-1"}`, "not_found"},
	} {
		if r := army.ask(c[0], "%s", c[1]); r.OK || r.Code != c[2] {
			t.Errorf("%s: got %s, want %s", c[1], r.raw, c[2])
		}
	}
	if len(army.Tasks()) != 0 {
		t.Error("a refused create made a task")
	}
}

func TestDiceAddUpAndShowEveryFace(t *testing.T) {
	army := start(t, standin.Options{})
	if r := army.ask(standin.SubjectRoll, `{"notation":"3d1-d1+10-2"}`); r.Data.Total != 10 || r.Data.Modifier != 8 || len(r.Data.Rolls) != 4 {
		t.Errorf("roll = %s", r.raw)
	}
	rolls := army.ask(standin.SubjectRoll, `{"notation":"1000d6"}`).Data.Rolls
	if faces := slices.Compact(slices.Sorted(slices.Values(rolls))); !slices.Equal(faces, []int{1, 2, 3, 4, 5, 6}) {
		t.Errorf("faces = %v", faces)
	}
}

func TestDocumentsAreRankedByKeyword(t *testing.T) {
	army := start(t, standin.Options{})
	if r := army.ask(standin.SubjectDocs, `{"query":"how are backups restored"}`); len(r.Results) != 2 || r.Results[0].Heading != "Restoring a backup" {
		t.Errorf("docs = %s", r.raw)
	}
	if r := army.ask(standin.SubjectDocs, `{"query":"zebra"}`); !strings.Contains(r.raw, `"results":[]`) {
		t.Errorf("docs = %s", r.raw)
	}
}

func TestChatAnswersFromTheTasksThroughAJob(t *testing.T) {
	tasks := []standin.Task{{Title: "Oil the gate"}, {Title: "Pay the rent", Priority: "urgent"}}
	army := start(t, standin.Options{Tasks: tasks})
	for question, want := range map[string]string{
		"What is next?":         "Open tasks: 2. Most pressing: Pay the rent (urgent); Oil the gate (normal).",
		"Anything about gates?": "Open tasks about that: 1 of 2. Most pressing: Oil the gate (normal).",
	} {
		job := army.ask(standin.SubjectChat, `{"query":%q}`, question).JobID
		if r := army.ask(standin.SubjectJobStatus, `{"job_id":%q}`, job); r.Status != "completed" || r.Result.Response != want {
			t.Errorf("%s: %s", question, r.raw)
		}
	}

	slow := start(t, standin.Options{ChatTime: time.Hour})
	job := slow.ask(standin.SubjectChat, `{"query":"Well?"}`).JobID
	if r := slow.ask(standin.SubjectJobStatus, `{"job_id":%q}`, job); r.raw != `{"ok":true,"status":"processing"}` {
		t.Errorf("slow job = %s", r.raw)
	}
}

func TestAnInterceptedRequestStillDoesItsWork(t *testing.T) {
	army := start(t, standin.Options{})
	army.Intercept(standin.SubjectCreate, standin.Replace(`{}`))
	if r := army.ask(standin.SubjectCreate, `{"title":"x"}`); r.raw != `{}` || len(army.Tasks()) != 1 || army.Handled(standin.SubjectCreate) != 1 {
		t.Errorf("reply %s, tasks %v", r.raw, army.Tasks())
	}
	army.Intercept(standin.SubjectCreate, nil)
	if r := army.ask(standin.SubjectCreate, `{"title":"x"}`); !r.OK {
		t.Errorf("reply %s", r.raw)
	}
}

func TestAbsentAndStoppedSubjectsHaveNoResponder(t *testing.T) {
	army := start(t, standin.Options{Absent: []string{standin.SubjectDocs}})
	if _, err := army.conn.Request(standin.SubjectDocs, nil, testbed.Patience); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("absent: %v", err)
	}
	army.Stop()
	if _, err := army.conn.Request(standin.SubjectList, nil, testbed.Patience); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("stopped: %v", err)
	}
}
