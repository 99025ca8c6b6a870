package tools

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// A storedTask is as much of Bot Army's task as may leave: its tenant and user stay home.
type storedTask struct {
	taskFields
	description string
}

type taskFields struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Status   string   `json:"status,omitzero"`
	Priority string   `json:"priority,omitzero"`
	Context  string   `json:"context,omitzero"`
	Labels   []string `json:"labels,omitempty"`
	DueDate  string   `json:"due_date,omitzero"`
}

// storedTasks are the bulk of what the bridge reads. They are taken from the
// decoder's tokens, which costs a third less than its reflection.
type storedTasks []storedTask

func (tasks *storedTasks) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if present, err := enter(d, '['); !present {
		return err
	}
	const usualTaskBytes = 400
	*tasks = make(storedTasks, 0, min(len(d.UnreadBuffer())/usualTaskBytes, pageLimit.most))
	for d.PeekKind() != ']' {
		*tasks = append(*tasks, storedTask{})
		if err := (*tasks)[len(*tasks)-1].read(d); err != nil {
			return err
		}
	}
	return leave(d)
}

func (t *storedTask) read(d *jsontext.Decoder) error {
	if present, err := enter(d, '{'); !present {
		return err
	}
	for {
		name, err := d.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		switch name.String() {
		case "id":
			t.ID, err = readText(d)
		case "title":
			t.Title, err = readText(d)
		case "status":
			t.Status, err = readText(d)
		case "priority":
			t.Priority, err = readText(d)
		case "context":
			t.Context, err = readText(d)
		case "labels":
			t.Labels, err = readTexts(d)
		case "due_date":
			t.DueDate, err = readText(d)
		case "description":
			t.description, err = readText(d)
		default:
			_, err = d.ReadValue()
		}
		if err != nil {
			return err
		}
	}
}

var errWrongType = errors.New("a value has the wrong type")

// enter reads the start of an object or an array, or a null in its place.
func enter(d *jsontext.Decoder, kind jsontext.Kind) (present bool, err error) {
	token, err := d.ReadToken()
	if err == nil && token.Kind() != kind && token.Kind() != 'n' {
		err = errWrongType
	}
	return token.Kind() == kind, err
}

func leave(d *jsontext.Decoder) error {
	_, err := d.ReadToken()
	return err
}

func readText(d *jsontext.Decoder) (string, error) {
	switch token, err := d.ReadToken(); {
	case token.Kind() == '"':
		return token.String(), nil
	case token.Kind() == 'n', err != nil:
		return "", err
	}
	return "", errWrongType
}

func readTexts(d *jsontext.Decoder) ([]string, error) {
	if present, err := enter(d, '['); !present {
		return nil, err
	}
	texts := make([]string, 0, 2)
	for d.PeekKind() != ']' {
		text, err := readText(d)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, leave(d)
}
