package botarmy

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

// A NewTask is the request of a create.
type NewTask struct {
	Title       string   `json:"title"`
	Description string   `json:"description,omitempty"`
	Priority    string   `json:"priority,omitempty"`
	Context     string   `json:"context,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	DueDate     string   `json:"due_date,omitempty"`
}

// Encode returns the request, whose size the caller holds to MaxTaskBytes.
func (t *NewTask) Encode() jsontext.Value {
	encoded, err := json.Marshal(t)
	if err != nil {
		panic(err)
	}
	return encoded
}

// Written is the proof of a write.
type Written struct {
	TaskID     string
	ShowsTask  bool // the reply holds the task, and not only its id
	HasDueDate bool // Bot Army stored the field, which some responders drop
}

// Create sends a create once. See write.
func (r *Requester) Create(ctx context.Context, task jsontext.Value, doubt func()) (Written, *outcome.Failure) {
	r.Client.noteNewTask(len(task))
	return r.write(ctx, SubjectTaskCreate, task, "", doubt)
}

// Complete sends a complete once. See write.
func (r *Requester) Complete(ctx context.Context, id string, doubt func()) (Written, *outcome.Failure) {
	return r.write(ctx, SubjectTaskComplete, struct {
		TaskID string `json:"task_id"`
	}{id}, id, doubt)
}

// write listens for the reply until ctx ends, also across a reconnect. After a
// standby's refusal it calls doubt and listens on. Unless a failure is certain, the
// write may have happened.
func (r *Requester) write(ctx context.Context, subject string, body any, completes string, doubt func()) (Written, *outcome.Failure) {
	q, failed := r.send(ctx, natsclient.Request{Subject: subject, SurvivesReconnect: true, Interim: func(reply []byte) bool {
		if !fromStandby(reply) {
			return false
		}
		doubt()
		return true
	}}, body)
	if failed != nil {
		return Written{}, failed
	}
	answer, failed := q.wait(ctx)
	if failed == errNoReply {
		if errors.Is(ctx.Err(), context.Canceled) { // the write has been settled by other means
			r.Client.backlog.remove(q.slot)
		}
		q.leave()
	}
	if failed != nil {
		return Written{}, failed
	}
	return r.Client.readWrite(subject, answer, completes)
}

// A writeReply has the places in which a reply can name a task.
type writeReply struct {
	TaskID  *string         `json:"task_id"`
	ID      *string         `json:"id"`
	DueDate *jsontext.Value `json:"due_date"`
	Task    struct {
		ID      *string         `json:"id"`
		Status  string          `json:"status"`
		DueDate *jsontext.Value `json:"due_date"`
	} `json:"task"`
}

func (c *Client) readWrite(subject string, body []byte, completes string) (written Written, failed *outcome.Failure) {
	accepted := succeeded | open
	if completes != "" {
		accepted = succeeded | finished
	}
	r, failed := decode[writeReply](body, subject, accepted)
	id, named := namedTask(r)
	for layer := range r.layers() {
		task := layer.Fields.Task
		written.ShowsTask = written.ShowsTask || task.ID != nil
		written.HasDueDate = written.HasDueDate || textOf(task.DueDate) != "" || textOf(layer.Fields.DueDate) != ""
		if failed == nil {
			failed = (&verdict{Status: task.Status}).check(subject, accepted)
		}
	}
	switch {
	case failed != nil:
		// A refusal that names a task which the request did not name may have made it.
		failed.Certain = failed.Certain && (!named || id != "" && id == completes)
	case completes == "" && id != "" && (r.saysOK() || r.Fields.TaskID != nil):
		written.TaskID = id
	case completes != "" && r.data() != nil && (!named || id == completes): // its data really is empty
		written.TaskID = completes
	default:
		failed = noEvidence("proof of success")
	}
	c.observe(subject, r.breakerTime(), failed)
	return written, failed
}

// namedTask returns the one task that a reply names. The id is "" if any name is
// blank, a placeholder or at odds with another.
func namedTask(r *reply[writeReply]) (id string, named bool) {
	for layer := range r.layers() {
		names := []*string{layer.Fields.TaskID, layer.Fields.Task.ID, layer.Fields.ID}
		if layer == r {
			names = names[:1] // an outermost "id" would be the message's own
		}
		for _, name := range names {
			if name == nil {
				continue
			}
			next := ParseTaskID(*name)
			if next == "" || named && next != id {
				return "", true
			}
			id, named = next, true
		}
	}
	return id, named
}
