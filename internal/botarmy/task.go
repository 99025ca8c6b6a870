package botarmy

import (
	"bytes"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"aipibridge/internal/due"
)

// A Task is as much of Bot Army's task as may leave: its tenant and user stay home.
type Task struct {
	ID, Title, Status, Priority, Context string
	Labels                               []string
	Due                                  due.Date // from the field, or else from the description
	Description                          string   // the person's own text
	CompletedAt                          string   // sorts by time
	CreatedAt                            string   // as Bot Army wrote it
	Damaged                              bool     // a field other than id, title and status could not be read
	Position                             int      // in Bot Army's list

	sourceMetadata, updatedAt string // as Bot Army wrote them; see sweep.go
	inSweep                   bool   // a sweep may undo its complete

	ref  uuid.UUID // the correlation id of the create that made it; a string would keep the whole description
	size int       // in the reply, in bytes
	text span      // where its description is in the reply
}

// Open reports whether the task is yet to be done.
func (t *Task) Open() bool { return statusOf(t.Status)&(finished|removed) == 0 }

// Completed reports whether the task was done, as opposed to archived or deleted.
func (t *Task) Completed() bool { return statusOf(t.Status) == finished }

// Created returns when the task was made, or the zero time if Bot Army did not say.
// Its clock is UTC, which it does not always write.
func (t *Task) Created() time.Time { return parseTime(t.CreatedAt) }

// LastCompleted returns zero for a task that never was. One that is open again keeps the time.
func (t *Task) LastCompleted() time.Time { return parseTime(t.CompletedAt) }

// ParseTaskID returns a UUID in lower case, or "" for anything else, which could raise
// inside Bot Army's store.
func ParseTaskID(text string) string {
	id, err := uuid.Parse(text)
	if err != nil || id == uuid.Nil || id == uuid.Max || !strings.EqualFold(id.String(), text) {
		return ""
	}
	return strings.ToLower(text)
}

// A taskArray has a task for each element. One that cannot be read has no ID.
type taskArray []Task

// UnmarshalJSONFrom leaves repeated names to readTask, so that they spoil one task only.
func (a *taskArray) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return json.UnmarshalDecode(d, (*taskReader)(a), jsontext.AllowDuplicateNames(true))
}

// A taskReader works from the decoder's tokens. With reflection, a list takes 15% more CPU.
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
			err = readText(d, &t.updatedAt, new(bool))
		case "source_metadata":
			var metadata jsontext.Value
			metadata, err = d.ReadValue()
			t.sourceMetadata = string(metadata)
		case "created_at":
			err = readText(d, &t.CreatedAt, new(bool))
		case "description":
			err = findText(d, &t.text, &t.Damaged)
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

// describe reads the description out of the reply. Without ownText it does so only
// for a due date, which is all that a plain list shows of it.
func (t *Task) describe(body []byte, ownText bool) {
	quoted := body[t.text.start:t.text.end]
	needed := ownText || bytes.Contains(quoted, []byte(dueLabel))
	if len(quoted) == 0 || !needed {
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
	at.end = int(d.InputOffset())
	at.start = at.end - len(value)
	return err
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
