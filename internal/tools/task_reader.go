package tools

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// A taskArray is the bulk of what the bridge reads. It is taken from the
// decoder's tokens, which costs a third less than its reflection.
type taskArray []task

func (tasks *taskArray) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if present, err := enter(d, '['); !present {
		return err
	}
	const usualTaskBytes = 400
	*tasks = make(taskArray, 0, min(len(d.UnreadBuffer())/usualTaskBytes, pageLimit.most))
	for d.PeekKind() != ']' {
		*tasks = append(*tasks, task{})
		if err := (*tasks)[len(*tasks)-1].read(d); err != nil {
			return err
		}
	}
	return leave(d)
}

func (t *task) read(d *jsontext.Decoder) error {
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
			t.id, err = readText(d)
		case "title":
			t.title, err = readText(d)
		case "status":
			t.status, err = readText(d)
		case "priority":
			t.priority, err = readText(d)
		case "context":
			t.context, err = readText(d)
		case "labels":
			t.labels, err = readTexts(d)
		case "due_date":
			t.dueDate, err = readText(d)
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
