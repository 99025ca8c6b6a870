package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/due"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools/words"
)

// Bot Army stores titles and contexts in columns of 255 characters, and checks nothing first.
const columnWidth = 255

var (
	createTitle       = &param{name: "title", about: "What is to be done, without the date", required: true, most: columnWidth}
	createDueDate     = &param{name: "due_date", alias: "due_by", about: "When it is due, as said: tomorrow, Friday 3pm, in 3 days or YYYY-MM-DD"}
	createDescription = &param{name: "description", about: "Further details", kind: verbatim, most: 4000}
	createPriority    = &param{name: "priority", about: "How pressing it is", choices: priorities}
	createContext     = &param{name: "context", about: "Where it belongs, such as next, waiting or someday", most: columnWidth}
	createLabels      = &param{name: "labels", alias: "label", about: "The lists it is on, such as shopping", kind: phrases, most: columnWidth}
)

var taskCreateTool = Tool{
	Set: access.TaskCreate, Name: "gtd_task_create", Title: "Create a task",
	Description: `Add one task: "milk, eggs and bread" is three calls. Nothing rings or repeats, so say so if asked for a reminder. ` +
		"A task cannot be changed later. The same call soon after returns the first task.",
	params: []*param{createTitle, createDueDate, createDescription, createPriority, createContext, createLabels},
	run:    createTask,
}

func createTask(ctx context.Context, c *call) (answer, *outcome.Failure) {
	for _, p := range c.Tool.params {
		if slices.ContainsFunc(c.list(p), botarmy.HoldsTestCommand) {
			return answer{}, invalid(`%s must not hold the label "Test command:", because Bot Army's tooling may run what follows it`, p.name)
		}
	}
	now := time.Now()
	said := c.text(createDueDate)
	date, dateErr := due.Parse(said, now)
	task := botarmy.NewTask{
		Title:       c.text(createTitle),
		Description: c.text(createDescription),
		Priority:    c.text(createPriority),
		Context:     c.text(createContext),
		Labels:      c.list(createLabels),
		DueDate:     date.ISO(),
	}
	identity := createIdentity(task, dueIdentity(said, date))
	task.Description = botarmy.ComposeDescription(task.Description, date, c.army.CorrelationID, now)
	request := task.Encode()
	if len(request) > botarmy.MaxTaskBytes {
		return answer{}, invalid("the task takes %d bytes, and at most %d are allowed: shorten its description or labels", len(request), botarmy.MaxTaskBytes)
	}

	w := write{identity: identity}
	// Words that are in doubt now may have had one reading when this call was first made.
	if dateErr == nil {
		w.send = func(ctx context.Context, army *botarmy.Requester, onStandby func()) (string, *outcome.Failure) {
			return army.Create(ctx, request, onStandby)
		}
	}
	result, failed := c.write(ctx, w)
	if failed == errNoRepeat {
		return answer{}, invalid("due_date %v", dateErr)
	}
	if failed != nil {
		return answer{}, failed
	}
	done := created{written: written{TaskID: result.TaskID, Repeat: result.Repeat}}
	// A repeat names no date: its words may mean a later one by now than the task holds.
	if !date.IsZero() && !result.Repeat {
		done.Due = date.InWords()
		if date.Before(now) {
			done.Due += ", in the past"
		}
	}
	return answer{render: func(_, width int) Result {
		shown := shorten(botarmy.Task{Title: task.Title, Labels: task.Labels}, width)
		done.Labels = shown.Labels
		text := "Created: " + shown.Title
		if done.Due != "" {
			text += " (due " + done.Due + ")"
		}
		if done.Labels != nil {
			text += " (labelled " + strings.Join(done.Labels, ", ") + ")"
		}
		return Result{Text: oneLine(text) + " id " + done.TaskID[:shortIDLength] + done.note(), Data: done}
	}}, nil
}

type created struct {
	written
	Labels []string `json:"labels,omitzero"`
}

// createIdentity is the same for retries that differ only in how they are written.
func createIdentity(task botarmy.NewTask, dueDate string) botarmy.NewTask {
	tag := func(text string) string { return words.Normalize(strings.TrimLeft(text, "@#")) }
	labels := make([]string, len(task.Labels))
	for i, label := range task.Labels {
		labels[i] = tag(label)
	}
	slices.Sort(labels)
	return botarmy.NewTask{
		Title: words.Normalize(task.Title), Description: words.Normalize(task.Description),
		Priority: cmp.Or(task.Priority, usualPriority), Context: cmp.Or(tag(task.Context), "inbox"),
		Labels: slices.Compact(labels), DueDate: dueDate,
	}
}

// dueIdentity is the date itself if the text means it whenever it is said. Otherwise it
// is the text, so that "tomorrow" or "3pm" stays the same write while the clock moves on.
func dueIdentity(text string, date due.Date) string {
	if longAgo, _ := due.Parse(text, time.Unix(0, 0)); longAgo == date && !date.IsZero() {
		return date.String()
	}
	return words.Normalize(text)
}
