package backend

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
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

	// Shared says that calls made together may be answered from the same requests.
	Shared bool

	// Want is what call n must be given.
	Want func(n int64) Expectation

	replies map[string]reply // by subject
	raw     []byte           // the one reply of a job that the floor can do
}

type reply func(request []byte) []byte

// An Expectation is what a right answer holds.
type Expectation struct {
	Fields  fields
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
	want := j.Want(n)
	if !reflect.DeepEqual(got.Fields, want.Fields) {
		return fmt.Errorf("%s: structuredContent is %.300s, want %.300s", j.Tool, encode(got.Fields), encode(want.Fields))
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

// CheckRaw is Check for the floor, which hands on the reply of a steady job as it is.
func (j *Job) CheckRaw(answer []byte) error {
	if !bytes.Equal(answer, j.raw) {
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
	return []byte(`{"ok":true,"data":` + data + `,"correlation_id":"` + uuidOf("correlation") +
		`","schema_version":"1.0","timestamp":"2026-01-02T03:04:05.000000Z"}`)
}

// uuidOf looks random, as real ids do, and is the same for the same text.
func uuidOf(text string) string { return uuid.NewSHA1(uuid.Nil, []byte(text)).String() }

func always(answer []byte) reply { return func([]byte) []byte { return answer } }

// decoded gives the request to answer. One that is not JSON gets an empty reply, which fails its call.
func decoded[Request any](answer func(Request) []byte) reply {
	return func(body []byte) []byte {
		var request Request
		if json.Unmarshal(body, &request) != nil {
			return nil
		}
		return answer(request)
	}
}

func steady(tool, arguments string, want Expectation, replies map[string]reply) *Job {
	encoded := []byte(arguments)
	return &Job{
		Tool: tool, Steady: true, replies: replies,
		Arguments: func(int64) []byte { return encoded },
		Want:      func(int64) Expectation { return want },
	}
}
