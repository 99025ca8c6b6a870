package tools

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// Only a search shows descriptions, which can be most of a reply.
type (
	bareTasks      []task
	describedTasks []task
)

func (t *bareTasks) UnmarshalJSONFrom(d *jsontext.Decoder) (err error) {
	*t, err = readTasks(d, false)
	return err
}

func (t *describedTasks) UnmarshalJSONFrom(d *jsontext.Decoder) (err error) {
	*t, err = readTasks(d, true)
	return err
}

// readTasks works from the decoder's tokens, which costs a third less than its reflection.
func readTasks(d *jsontext.Decoder, described bool) ([]task, error) {
	if present, err := enter(d, '['); !present {
		return nil, err
	}
	const usualTaskBytes = 400
	tasks := make([]task, 0, min(len(d.UnreadBuffer())/usualTaskBytes, pageLimit.most))
	for d.PeekKind() != ']' {
		var next task
		if err := next.read(d, described); err != nil {
			return nil, err
		}
		tasks = append(tasks, next)
	}
	return tasks, leave(d)
}

func (t *task) read(d *jsontext.Decoder, described bool) error {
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
			if described {
				t.description, err = readText(d)
				break
			}
			fallthrough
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
