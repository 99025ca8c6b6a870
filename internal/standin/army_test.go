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
		Response   string         `json:"response"`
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

func (r reply) holds(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.raw, part) {
			t.Errorf("%s is missing from %.600s", part, r.raw)
		}
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

type asker struct {
	*standin.Army
	t    *testing.T
	conn *nats.Conn
}

func (r reply) sortedTitles() string {
	return strings.Join(slices.Sorted(strings.SplitSeq(r.titles(), ",")), ",")
}

func start(t *testing.T, options standin.Options) asker {
	t.Parallel()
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
	army := start(t, standin.Options{Conditions: standin.Conditions{DirectDocs: true}})
	if r := army.ask(standin.SubjectDocs, `{"query":"how are backups restored"}`); len(r.Results) != 2 || r.Results[0].Heading != "Restoring a backup" {
		t.Errorf("docs = %s", r.raw)
	}
	if r := army.ask(standin.SubjectDocs, `{"query":"zebra"}`); !strings.Contains(r.raw, `"results":[]`) {
		t.Errorf("docs = %s", r.raw)
	}
	army.Set(standin.Conditions{DirectDocs: true, DocsFallback: true, NullHeadings: true})
	army.ask(standin.SubjectDocs, `{"query":"how are backups restored"}`).holds(t, `"fallback":"keyword"`, `"heading":null`, "showers")
}

func TestADocumentIsCutAndCanComeThroughAJob(t *testing.T) {
	long := standin.Document{Heading: "Zebras", Content: strings.Repeat("é", 501)}
	army := start(t, standin.Options{Documents: []standin.Document{long}})
	job := army.ask(standin.SubjectDocs, `{"query":"zebra"}`).JobID
	army.ask(standin.SubjectJobStatus, `{"job_id":%q}`, job).holds(t, `"status":"completed"`, `"content":"`+strings.Repeat("é", 500)+`"`)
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

	army.Set(standin.Conditions{OldChat: true})
	if r := army.ask(standin.SubjectChat, `{"query":"Well?"}`); r.JobID != "" || !strings.HasPrefix(r.Data.Response, "Open tasks: 2.") {
		t.Errorf("old chat = %s", r.raw)
	}
	army.Set(standin.Conditions{ChatFails: true})
	job := army.ask(standin.SubjectChat, `{"query":"Well?"}`).JobID
	if r := army.ask(standin.SubjectJobStatus, `{"job_id":%q}`, job); !r.OK || r.Status != "failed" {
		t.Errorf("failed job = %s", r.raw)
	}
}

func TestASlowChatJobIsProcessing(t *testing.T) {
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
