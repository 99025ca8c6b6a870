package army

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
)

// A Job is one kind of call: what the client sends, what the responder replies,
// and what the client must then be given.
type Job struct {
	Tool string

	// Arguments are those of call n. Writes and questions differ from call to
	// call, since the bridge would merge repeats and so skip the work.
	Arguments func(n int64) []byte

	// Steady says that every call has the same right answer.
	Steady bool

	subject string
	reply   reply
	want    func(n int64) expectation
}

type reply func(request []byte) []byte

type expectation struct {
	fields  fields
	phrases []string // in the text, in this order
}

// fields are those of every tool's structuredContent.
type fields struct {
	Tasks    []listedTask `json:"tasks"`
	Total    int          `json:"total"`
	TaskID   string       `json:"task_id"`
	Repeat   bool         `json:"repeat"`
	Results  []passage    `json:"results"`
	Notation string       `json:"notation"`
	Rolls    []int        `json:"rolls"`
}

type listedTask struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Status   string   `json:"status"`
	Priority string   `json:"priority"`
	Context  string   `json:"context"`
	Labels   []string `json:"labels"`
	DueDate  string   `json:"due_date"`
}

type passage struct {
	Title   string `json:"title"`
	Content string `json:"content"`
}

// Check reports how result, the JSON-RPC result of call n, falls short of a
// success that holds every item of the responder's reply.
func (j *Job) Check(n int64, result []byte) error {
	var got struct {
		IsError bool `json:"isError"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Fields fields `json:"structuredContent"`
	}
	if err := json.Unmarshal(result, &got); err != nil {
		return err
	}
	if got.IsError || len(got.Content) == 0 {
		return fmt.Errorf("%s failed: %.300s", j.Tool, result)
	}
	want := j.want(n)
	if !reflect.DeepEqual(got.Fields, want.fields) {
		return fmt.Errorf("%s: structuredContent is %.300s, want %.300s", j.Tool, encode(got.Fields), encode(want.fields))
	}
	rest := got.Content[0].Text
	for _, phrase := range want.phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			return fmt.Errorf("%s: the text lacks %.100q: %.300q", j.Tool, phrase, got.Content[0].Text)
		}
	}
	return nil
}

// CheckUnread is Check for the floor, which hands on the reply of a steady job as it is.
func (j *Job) CheckUnread(answer []byte) error {
	if !bytes.Equal(answer, j.reply(nil)) {
		return errors.New("the answer is not the responder's reply")
	}
	return nil
}

func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only this package's own plain structs are encoded
	}
	return text
}

func success(data string) []byte {
	return []byte(`{"ok":true,"data":` + data + `,"schema_version":"1.0","timestamp":"2026-01-02T03:04:05.000000Z"}`)
}

func steady(tool, subject, arguments string, answer []byte, want expectation) *Job {
	encoded := []byte(arguments)
	return &Job{
		Tool: tool, Steady: true, subject: subject,
		Arguments: func(int64) []byte { return encoded },
		reply:     func([]byte) []byte { return answer },
		want:      func(int64) expectation { return want },
	}
}
