package botarmy

import (
	"context"
	"errors"
	"slices"
	"strings"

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

// Create sends a create once. See write.
func (r *Requester) Create(ctx context.Context, task jsontext.Value, onStandby func()) (taskID string, failed *outcome.Failure) {
	r.Client.noteNewTask(len(task))
	return r.write(ctx, SubjectTaskCreate, task, "", onStandby)
}

type completeRequest struct {
	TaskID string `json:"task_id"`
}

// write listens for the reply until ctx ends, also across a reconnect. After a
// standby's refusal it calls onStandby and listens on. Unless a failure is certain, the
// write may have happened.
func (r *Requester) write(ctx context.Context, subject string, body any, completes string, onStandby func()) (taskID string, failed *outcome.Failure) {
	interim := func(reply []byte) bool {
		standby := fromStandby(reply)
		if standby {
			onStandby()
		}
		return standby
	}
	q, failed := r.send(ctx, natsclient.Request{Subject: subject, SurvivesReconnect: true, Interim: interim}, body)
	if failed != nil {
		return "", failed
	}
	answer, failed := q.wait(ctx)
	if failed == errNoReply {
		if errors.Is(ctx.Err(), context.Canceled) { // the write has been settled by other means
			r.Client.backlog.remove(q.slot)
		}
		q.leave()
	}
	if failed != nil {
		return "", failed
	}
	return r.Client.readWrite(subject, answer, completes)
}

// A writeReply has the places in which a reply can name a task.
type writeReply struct {
	TaskID *string `json:"task_id"`
	ID     *string `json:"id"`
	Task   struct {
		ID     *string `json:"id"`
		Status string  `json:"status"`
	} `json:"task"`
}

// readWrite decides what the reply to a write proves. completes is "" for a create.
func (c *Client) readWrite(subject string, body []byte, completes string) (taskID string, failed *outcome.Failure) {
	accepted := succeeded | open
	if completes != "" {
		accepted = succeeded | finished
	}
	r, failed := decode[writeReply](body, subject, accepted)
	named := namedTasks(r)
	namesAnother := slices.ContainsFunc(named, func(id string) bool { return completes == "" || id != completes })

	taskID = completes
	proved := failed == nil && r.data() != nil && !namesAnother // a complete's data really is empty
	if completes == "" && len(named) == 1 {
		taskID = ParseTaskID(named[0])
		proved = r.saysOK() || r.Fields.TaskID != nil
	}
	for layer := range r.layers() {
		proved = proved && statusOf(layer.Fields.Task.Status)&accepted != 0
	}

	if failed != nil {
		// A refusal that names a task which the request did not name may have made it.
		failed.Certain = failed.Certain && !namesAnother
	} else if !proved || taskID == "" {
		failed = noEvidence("proof of success")
	}
	c.observe(subject, failed)
	return taskID, failed
}

// namedTasks returns the ids in a reply, in lower case. It has one element if they all agree.
func namedTasks(r *reply[writeReply]) (ids []string) {
	for layer := range r.layers() {
		names := []*string{layer.Fields.TaskID, layer.Fields.Task.ID}
		if layer != r { // an outermost "id" would be the message's own
			names = append(names, layer.Fields.ID)
		}
		for _, name := range names {
			if name != nil {
				ids = append(ids, strings.ToLower(*name))
			}
		}
	}
	return slices.Compact(ids)
}
