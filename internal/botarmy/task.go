package botarmy

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"aipibridge/internal/due"
)

// A Task is as much of Bot Army's task as may leave: its tenant and user stay home.
type Task struct {
	ID, Title, Status, Priority, Context string
	Labels                               []string
	Due                                  due.Date  // from the field, or else from the description
	Description                          string    // the person's own text
	CompletedAt                          string    // sorts by time
	Damaged                              bool      // a field other than id, title and status could not be read
	Position                             int       // in Bot Army's list
	ReadAt                               time.Time // when the request was sent that returned it

	createdAt, updatedAt, sourceMetadata string // as Bot Army wrote them

	ref  uuid.UUID // the correlation id of the create that made it; a string would keep the whole description
	size int       // in the reply, in bytes

	inList bool // a list gave it, and not a search
	unseen bool // only its id is known, and a sweep may have noted it

	// Where the fields are in the reply that a plain list does not show. See readRest.
	rest struct{ description, createdAt, updatedAt, sourceMetadata span }
}

// Open reports whether the task is yet to be done.
func (t *Task) Open() bool { return statusOf(t.Status)&(finished|removed) == 0 }

// SeenOpen is Open, but false for a task of which only the id is known.
func (t *Task) SeenOpen() bool { return t.Status != "" && t.Open() }

// Completed reports whether the task was done, as opposed to archived or deleted.
func (t *Task) Completed() bool { return statusOf(t.Status) == finished }

// Created returns when the task was made, or the zero time if Bot Army did not say.
// Its clock is UTC, which it does not always write.
func (t *Task) Created() time.Time { return parseTime(t.createdAt) }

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

// parseTime reads Bot Army's times, which are in UTC if they name no zone. It returns zero for anything else.
func parseTime(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, _ = time.Parse(time.RFC3339, text+"Z")
	}
	return t
}
