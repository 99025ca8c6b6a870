package tools

import "github.com/go-json-experiment/json/jsontext"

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
