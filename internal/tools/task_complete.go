package tools

import (
	"context"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
	"aipibridge/internal/words"
)

var (
	completeTitle  = &param{name: "title", about: "The task's whole title, with its verb", most: columnWidth}
	completeTaskID = &param{name: "task_id", about: "In place of title, an id that an earlier result gave"}
)

var taskCompleteTool = Tool{
	Set: access.TaskComplete, Name: "gtd_task_complete", Title: "Complete a task",
	Description: `Mark a task as done. Keep the verb: "I paid the rent" is title pay rent. Do not list or search first. ` +
		"If no title has just those words, nothing changes and close tasks are offered: ask the person before you use an id. A task cannot be reopened.",
	Hints:  Hints{Destructive: true},
	params: []*param{completeTitle, completeTaskID},
	run:    completeTask,
}

type completeIdentity struct {
	TaskID string `json:"task_id,omitempty"`
	Title  string `json:"title,omitempty"`
}

func completeTask(ctx context.Context, c *call) (answer, *outcome.Failure) {
	var identity completeIdentity
	var title *words.Query
	if v := c.args.of(completeTitle); v.given {
		title = words.NewQuery(v.text)
	}
	var found target
	switch typed := c.args.of(completeTaskID); {
	case typed.given:
		identity.TaskID = idPrefix(strings.TrimPrefix(strings.TrimPrefix(typed.text, "id "), "#"))
		if identity.TaskID == "" || len(identity.TaskID) == len(uuidPattern) && botarmy.ParseTaskID(identity.TaskID) == "" {
			return answer{}, invalid("task_id must be a task's UUID or the short id that a result gave; pass words as title instead")
		}
		found = c.targetByID(ctx, identity.TaskID, title)
	case title != nil:
		identity.Title = title.Key()
		found = c.targetByTitle(ctx, title)
	default:
		return answer{}, invalid("title or task_id is required")
	}

	w := write{identity: identity, cannot: found.failed}
	if found.alreadyCompleted {
		w.cannot = outcome.Fail(outcome.NotFound, "the task is already completed")
	}
	if id := found.task.ID; w.cannot == nil {
		c.army.AwaitSweep(ctx, &found.task)
		task := found.task
		w.completes = id
		w.send = func(ctx context.Context, army *botarmy.Requester, doubt func()) (botarmy.Written, *outcome.Failure) {
			return army.Complete(ctx, task, doubt)
		}
	}
	result, failed := c.write(ctx, w)
	switch {
	case found.alreadyCompleted && failed == w.cannot:
		return c.showCompleted("Already completed", found, written{AlreadyCompleted: true}), nil
	case failed != nil && failed == found.failed:
		return c.showCandidates(found), failed
	case failed != nil && failed.Outcome == outcome.NotFound && found.task.Title != "":
		return answer{}, outcome.Fail(outcome.Unavailable, "Bot Army lists the task, but did not find it to complete it")
	case failed != nil:
		return answer{}, failed
	case result.TaskID != found.task.ID: // the first call completed a task that no longer fits
		found = c.targetByID(ctx, result.TaskID, nil)
	}
	return c.showCompleted("Completed", found, written{Repeat: result.Repeat}), nil
}

// seesTasks reports whether the caller may learn a task's title.
func (c *call) seesTasks() bool { return c.Grant.Tools&(access.TaskList|access.TaskSearch) != 0 }

func (c *call) showCompleted(verb string, found target, done written) answer {
	done.TaskID = found.task.ID
	return answer{width: len(found.task.Title), render: func(_, width int) Result {
		named := " task "
		if c.seesTasks() && found.task.Title != "" {
			done.Title = cut(found.task.Title, width)
			named = ": " + oneLine(done.Title) + " id "
		}
		return Result{Text: verb + named + shortID(done.TaskID) + done.note(), Data: done}
	}}
}
