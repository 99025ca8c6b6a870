package tools

import (
	"cmp"
	"context"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/ledger"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools/words"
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

// A completeIdentity has one of its fields. Receipts and buckets depend on its encoding.
type completeIdentity struct {
	TaskID string `json:"task_id,omitempty"`
	Title  string `json:"title,omitempty"` // normalised
	Words  string `json:"words,omitempty"` // a title's meaningful words
}

// aliases lets the ledger know a reworded retry, which must not go on to another task
// that the words fit. It does so by the title of the task that is meant, and by the
// meaningful words of what was said and of every title that fits.
func aliases(said, meant string, fitting []scoredTask) (all [][]byte) {
	seen := map[completeIdentity]bool{}
	add := func(alias completeIdentity) {
		if !seen[alias] {
			seen[alias] = true
			all = append(all, encode(alias))
		}
	}
	add(completeIdentity{Words: words.NewQuery(said).Key()})
	if meant != "" && meant != said {
		add(completeIdentity{Title: meant})
	}
	for _, t := range fitting {
		add(completeIdentity{Words: words.NewQuery(words.Normalize(t.Title)).Key()})
	}
	return all
}

func completeTask(ctx context.Context, c *call) (answer, *outcome.Failure) {
	var title *words.Query
	if said := c.text(completeTitle); said != "" {
		title = words.NewQuery(said)
	}
	var identity completeIdentity
	var found target
	typed := c.text(completeTaskID)
	switch {
	case typed != "":
		identity.TaskID = idPrefix(strings.TrimPrefix(strings.TrimPrefix(typed, "id "), "#"))
		badUUID := len(identity.TaskID) == len(uuidPattern) && botarmy.ParseTaskID(identity.TaskID) == ""
		if identity.TaskID == "" || badUUID {
			return answer{}, invalid("task_id must be a task's UUID or the short id that a result gave; pass words as title instead")
		}
		found = c.targetByID(ctx, identity.TaskID, title)
	case title != nil:
		identity.Title = words.Normalize(c.text(completeTitle))
		found = c.targetByTitle(ctx, title)
	default:
		return answer{}, invalid("title or task_id is required")
	}

	result, failed := c.complete(ctx, identity, found)
	if failed == nil && result.TaskID != found.task.ID {
		// This repeats a call whose task the words no longer single out. That task may be open again.
		found = c.targetByID(ctx, result.TaskID, nil)
		found.task.ID = result.TaskID
		if found.task.SeenOpen() {
			result, failed = c.complete(ctx, identity, found)
		}
	}
	switch {
	case failed == nil:
		return c.showCompleted("Completed", found.task, written{Repeat: result.Repeat}), nil
	case failed != errNoRepeat:
		return answer{}, failed
	case found.task.Completed():
		return c.showCompleted("Already completed", found.task, written{AlreadyCompleted: true}), nil
	}
	return c.showCandidates(found), found.failed
}

// complete sends the complete of the target, unless the ledger has the answer.
func (c *call) complete(ctx context.Context, identity completeIdentity, found target) (ledger.Result, *outcome.Failure) {
	task := found.task
	meant := words.Normalize(task.Title)
	w := write{identity: identity}
	// Without one task to complete, those that fit still show whether this is a repeat.
	for _, t := range found.fitting {
		if t.Completed() {
			meant = cmp.Or(meant, words.Normalize(t.Title))
		} else if t.Created().After(w.target.Created) {
			w.target.Created = t.Created()
		}
	}
	if identity.Title != "" {
		w.aliases = aliases(identity.Title, meant, found.fitting)
	}
	staysCompleted := task.Completed() && !task.MayMove()
	if found.failed != nil || staysCompleted {
		return c.write(ctx, w)
	}
	seenCompleted := task.Completed()
	if seenCompleted { // a sweep may be about to reopen it
		task = c.army.LetSweepPass(ctx, task, timeLeft(ctx)/2)
	}
	w.target = ledger.Target{ID: task.ID, Exact: meant == identity.Title, Created: task.Created(), Completed: task.LastCompleted()}
	switch {
	case task.SeenOpen():
		w.target.SeenOpen = task.ReadAt
		task = c.army.LetSweepPass(ctx, task, timeLeft(ctx)/2)
	case seenCompleted: // it shares the outcome of a complete that is still being watched, if there is one
		return c.write(ctx, w)
	}
	w.send = func(ctx context.Context, army *botarmy.Requester, onStandby func()) (string, *outcome.Failure) {
		return army.Complete(ctx, task, onStandby)
	}
	return c.write(ctx, w)
}

// seesTasks reports whether the caller may learn a task's title.
func (c *call) seesTasks() bool { return c.Grant.Tools&(access.TaskList|access.TaskSearch) != 0 }

func (c *call) showCompleted(verb string, task botarmy.Task, done written) answer {
	done.TaskID = task.ID
	return answer{render: func(_, width int) Result {
		named := " task "
		if c.seesTasks() && task.Title != "" {
			done.Title = cut(task.Title, width)
			named = ": " + oneLine(done.Title) + " id "
		}
		return Result{Text: verb + named + shortID(task.ID) + done.note(), Data: done}
	}}
}
