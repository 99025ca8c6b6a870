package botarmy

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/due"
)

// A taskArray has a task for each element. One that cannot be read has no ID.
type taskArray []Task

// UnmarshalJSONFrom leaves repeated names to readTask, so that they spoil one task only.
func (a *taskArray) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return json.UnmarshalDecode(d, (*taskReader)(a), jsontext.AllowDuplicateNames(true))
}

// A taskReader works from the decoder's tokens, since reflection costs a list over a tenth of its CPU.
type taskReader taskArray

func (a *taskReader) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '[' {
		return d.SkipValue()
	}
	const bareTaskBytes = 500
	*a = make(taskReader, 0, min(len(d.UnreadBuffer())/bareTaskBytes+1, largestPage))
	return readElements(d, func() error {
		*a = append(*a, Task{})
		t := &(*a)[len(*a)-1]
		start := d.InputOffset()
		err := readTask(d, t)
		t.size = int(d.InputOffset() - start)
		return err
	})
}

func readElements(d *jsontext.Decoder, read func() error) error {
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' {
		err = read()
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

func readTask(d *jsontext.Decoder, t *Task) error {
	if d.PeekKind() != '{' {
		return d.SkipValue()
	}
	var dueDate string
	var unreadable bool
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var name jsontext.Value
		name, err = d.ReadValue()
		if err != nil {
			break
		}
		switch string(unquote(name)) {
		case "id":
			err = readText(d, &t.ID, &unreadable)
		case "title":
			err = readText(d, &t.Title, &unreadable)
		case "status":
			err = readText(d, &t.Status, &unreadable)
		case "priority":
			err = readText(d, &t.Priority, &t.Damaged)
		case "context":
			err = readText(d, &t.Context, &t.Damaged)
		case "labels":
			err = readLabels(d, t)
		case "due_date":
			err = readText(d, &dueDate, &t.Damaged)
		case "completed_at":
			err = readText(d, &t.CompletedAt, new(bool))
		case "updated_at":
			err = findText(d, &t.rest.updatedAt, new(bool))
		case "source_metadata":
			var metadata jsontext.Value
			metadata, err = d.ReadValue()
			t.rest.sourceMetadata = lastRead(d, metadata)
		case "created_at":
			err = findText(d, &t.rest.createdAt, new(bool))
		case "description":
			err = findText(d, &t.rest.description, &t.Damaged)
		default:
			_, err = d.ReadValue()
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	if unreadable {
		t.ID = ""
	}
	if dueDate != "" {
		var valid bool
		t.Due, valid = due.ParseStored(dueDate)
		t.Damaged = t.Damaged || !valid
	}
	return err
}

// readRest reads the fields that readTask left in the reply. For a plain list it reads
// only a description that has a due date.
func (t *Task) readRest(body []byte, plainList bool) {
	if !plainList {
		t.createdAt = validText(t.rest.createdAt.in(body))
		t.updatedAt = validText(t.rest.updatedAt.in(body))
		t.sourceMetadata = string(t.rest.sourceMetadata.in(body))
	}
	quoted := t.rest.description.in(body)
	if plainList && !bytes.Contains(quoted, []byte(dueLabel)) {
		return
	}
	parts := readDescription(validText(quoted))
	t.Description = parts.own
	t.ref = parts.ref
	// Another tool may have changed the field. On the same day, only the note has the time.
	if t.Due.IsZero() || t.Due.SameDay(parts.due) {
		t.Due = parts.due
	}
}

// findText is readText for a string that is left in the reply.
func findText(d *jsontext.Decoder, at *span, bad *bool) error {
	value, err := d.ReadValue()
	if kind := value.Kind(); kind != '"' || at.end > 0 {
		*bad = *bad || kind != 'n'
		return err
	}
	*at = lastRead(d, value)
	return err
}

func lastRead(d *jsontext.Decoder, value jsontext.Value) span {
	end := int(d.InputOffset())
	return span{end - len(value), end}
}

// readText reads a string or null. Any other value, or a second one, is bad.
func readText(d *jsontext.Decoder, into *string, bad *bool) error {
	value, err := d.ReadValue()
	if kind := value.Kind(); kind != '"' || *into != "" {
		*bad = *bad || kind != 'n'
		return err
	}
	*into = validText(value)
	return err
}

func validText(quoted jsontext.Value) string {
	if len(quoted) == 0 {
		return ""
	}
	text := unquote(quoted)
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return string(text)
}

// unquote spares the many strings without an escape a second reading.
func unquote(quoted jsontext.Value) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // it replaces what is badly encoded
	return text
}

func readLabels(d *jsontext.Decoder, t *Task) error {
	if kind := d.PeekKind(); kind != '[' {
		t.Damaged = t.Damaged || kind != 'n'
		return d.SkipValue()
	}
	t.Labels = make([]string, 0, 2)
	return readElements(d, func() error {
		var label string
		err := readText(d, &label, &t.Damaged)
		if label != "" {
			t.Labels = append(t.Labels, label)
		}
		return err
	})
}
