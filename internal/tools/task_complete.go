package tools

import (
	"context"
	"slices"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
)

var completeTaskID = &param{name: "task_id", about: "The task's id, a UUID from gtd_task_list or gtd_task_search", required: true}

var taskCompleteTool = Tool{
	Set: access.TaskComplete, Name: "gtd_task_complete", Title: "Complete a task",
	Description: "Mark a task as completed. It cannot be reopened from here.",
	Hints:       Hints{Destructive: true},
	params:      []*param{completeTaskID},
	run:         completeTask,
}

type completeRequest struct {
	TaskID string `json:"task_id"`
}

func completeTask(ctx context.Context, c *call) (answer, *failure) {
	// Anything else would raise inside Bot Army's store.
	id := parseTaskID(c.args.of(completeTaskID).text)
	if id == "" {
		return answer{}, invalid("task_id must be a task's UUID, as gtd_task_list and gtd_task_search give it")
	}
	request := completeRequest{id}
	done, failed := c.write(ctx, write{
		subject: botarmy.SubjectTaskComplete, request: request, identity: request, completes: id,
		evidence: func(r *reply[taskIDs]) string { return completedTask(r, id) },
	})
	if failed != nil && failed.reason == notFound {
		failed.advice = "Nothing was changed. List or search the tasks to find the right id."
	}
	return fixed(Result{Text: "Completed task " + id + "." + done.note(), Data: done}), failed
}

var finishedStatuses = []string{"", "completed", "done", "ok", "success"}

// completedTask can only look for what speaks against success, whose data really is empty.
func completedTask(r *reply[taskIDs], id string) string {
	if other, named := namedTask(r); r.data() == nil || named && other != id {
		return ""
	}
	for layer := range r.layers() {
		if !slices.Contains(finishedStatuses, layer.Status) {
			return ""
		}
	}
	return id
}
