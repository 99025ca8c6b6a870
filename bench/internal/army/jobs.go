package army

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// A Script is the words that a job's text is made of.
type Script []string

// Texts of both scripts have about the same length in bytes.
var (
	ASCII    = Script(strings.Fields("oil the garden gate and order new hinges before winter then call about a spare key"))
	NonASCII = Script(strings.Fields("给 花园 的门 上油 Türangeln bestellen до зимы κλειδί 鍵を 頼む 🔑 café مفتاح"))
)

// text returns at least size bytes of whole words. The seed picks the first.
func (s Script) text(seed, size int) string {
	var text strings.Builder
	for i := seed; text.Len() <= size; i++ {
		text.WriteString(s[i%len(s)] + " ")
	}
	return strings.TrimSpace(text.String())
}

func uuid(n int64) string { return fmt.Sprintf("7f3c2a10-5b1e-4c6d-9a42-%012x", n) }

// Roll throws this many dice.
func Roll(dice int) *Job {
	want := fields{Notation: fmt.Sprintf("%dd6", dice)}
	for i := range dice {
		want.Rolls = append(want.Rolls, 6-i%6)
		want.Total += 6 - i%6
	}
	answer := success(fmt.Sprintf(`{"notation":%q,"rolls":%s,"modifier":0,"total":%d}`, want.Notation, encode(want.Rolls), want.Total))
	return steady("random_roll", "bridge.random.roll", fmt.Sprintf(`{"notation":%q}`, want.Notation),
		answer, expectation{want, []string{strconv.Itoa(want.Total)}})
}

// List reads this many tasks, of about 500 bytes each in the responder's reply.
func List(count int, script Script) *Job {
	answer, want := page(count, script)
	return steady("gtd_task_list", "bridge.task.list", fmt.Sprintf(`{"limit":%d}`, count), answer, want)
}

// Search finds this many tasks.
func Search(count int, script Script) *Job {
	answer, want := page(count, script)
	return steady("gtd_task_search", "bridge.task.search",
		fmt.Sprintf(`{"query":%s,"status":"active","limit":%d}`, encode(script[1]), count), answer, want)
}

func page(count int, script Script) ([]byte, expectation) {
	type storedTask struct {
		Listed      listedTask `json:",embed"`
		Description string     `json:"description"`
		CompletedAt *string    `json:"completed_at"`
		CreatedAt   string     `json:"created_at"`
		UpdatedAt   string     `json:"updated_at"`
		ProjectID   *string    `json:"project_id"`
		GoalID      *string    `json:"goal_id"`
		TenantID    string     `json:"tenant_id"`
		UserID      string     `json:"user_id"`
	}
	var stored []storedTask
	want := expectation{fields: fields{Total: count}}
	for i := range count {
		task := listedTask{
			ID: uuid(int64(i)), Title: fmt.Sprint(script.text(i, 24), " ", i), Status: "active",
			Priority: []string{"low", "high", "urgent"}[i%3], Context: "next",
			Labels: []string{"home", script[i%len(script)]}, DueDate: "2026-03-01",
		}
		stored = append(stored, storedTask{
			Listed: task, Description: script.text(i+3, 60), TenantID: uuid(1 << 40), UserID: uuid(1 << 41),
			CreatedAt: "2026-01-02T03:04:05", UpdatedAt: "2026-01-02T03:04:05",
		})
		want.fields.Tasks = append(want.fields.Tasks, task)
		want.phrases = append(want.phrases, task.Title, task.Status, task.Priority, task.Context, task.Labels[0], task.DueDate, task.ID)
	}
	return success(fmt.Sprintf(`{"tasks":%s,"total_count":%d,"limit":%[2]d,"offset":0}`, encode(stored), count)), want
}

// Docs finds this many passages.
func Docs(count int, script Script) *Job {
	var found []string
	var want expectation
	for i := range count {
		p := passage{script.text(i, 16), script.text(i+1, 450)}
		found = append(found, fmt.Sprintf(`{"id":%q,"heading":%s,"content":%s,"summary":null}`, uuid(int64(i)), encode(p.Title), encode(p.Content)))
		want.fields.Results = append(want.fields.Results, p)
		want.phrases = append(want.phrases, p.Title, p.Content)
	}
	return steady("internal_docs_query", "bridge.internal_docs.query",
		fmt.Sprintf(`{"query":%s,"limit":%d}`, encode(script.text(0, 20)), count),
		fmt.Appendf(nil, `{"ok":true,"count":%d,"results":[%s]}`, count, strings.Join(found, ",")), want)
}

// Chat is answered at once, with this many bytes.
func Chat(size int, script Script) *Job {
	answer, question := script.text(0, size), script.text(1, 30)
	job := steady("bridge_chat", "bridge.chat", "",
		success(`{"response":`+string(encode(answer))+`}`), expectation{phrases: []string{answer}})
	job.Arguments = func(n int64) []byte { return fmt.Appendf(nil, `{"query":"%s %d"}`, question, n) }
	return job
}

// Create makes a task with a description of this many bytes.
func Create(size int, script Script) *Job {
	description, words := encode(script.text(0, size)), script.text(2, 24)
	title := func(n int64) string { return fmt.Sprint(words, " ", n) }
	// The id comes from the title, so an answer that belongs to another call is noticed.
	id := func(title string) string { return uuid(int64(crc32.ChecksumIEEE([]byte(title)))) }
	return &Job{
		Tool: "gtd_task_create", subject: "bridge.task.create",
		Arguments: func(n int64) []byte {
			return fmt.Appendf(nil, `{"title":"%s","description":%s,"priority":"high","labels":["home"]}`, title(n), description)
		},
		reply: func(request []byte) []byte {
			var task struct {
				Title string `json:"title"`
			}
			if json.Unmarshal(request, &task) != nil {
				return []byte(`{"ok":false,"error":"not JSON","code":"decode_error"}`)
			}
			return success(fmt.Sprintf(`{"task_id":%q,"task":{"id":%[1]q,"title":%s}}`, id(task.Title), encode(task.Title)))
		},
		want: func(n int64) expectation { return expectation{fields{TaskID: id(title(n))}, []string{id(title(n))}} },
	}
}

// Complete closes a task.
func Complete() *Job {
	answer := success("{}")
	return &Job{
		Tool: "gtd_task_complete", subject: "bridge.task.complete",
		Arguments: func(n int64) []byte { return fmt.Appendf(nil, `{"task_id":%q}`, uuid(n)) },
		reply:     func([]byte) []byte { return answer },
		want:      func(n int64) expectation { return expectation{fields{TaskID: uuid(n)}, []string{uuid(n)}} },
	}
}

// Usual returns a job of everyday size for each tool, in the order of the catalogue.
func Usual() []*Job {
	return []*Job{Chat(500, ASCII), List(20, ASCII), Create(200, ASCII), Complete(), Search(20, ASCII), Docs(5, ASCII), Roll(2)}
}
