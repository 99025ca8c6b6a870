package tools

import (
	"context"
	"slices"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
)

// Bot Army stores these in columns of 255 characters, and checks nothing first.
const columnWidth = 255

var (
	createTitle       = &param{name: "title", about: "What is to be done", required: true, most: columnWidth}
	createDescription = &param{name: "description", about: "Further details", kind: verbatim}
	createPriority    = &param{name: "priority", about: "How pressing it is", choices: []string{"low", "normal", "high", "urgent"}}
	createContext     = &param{name: "context", about: "Where it belongs, such as inbox, next, waiting or someday", most: columnWidth}
	createLabels      = &param{name: "labels", about: "Tags", kind: phrases, most: columnWidth}
)

var taskCreateTool = Tool{
	Set: access.TaskCreate, Name: "gtd_task_create", Title: "Create a task",
	Description: "Create a task and return its id. It cannot set a due date. " +
		"The same call repeated soon after returns the first task instead of making another.",
	params: []*param{createTitle, createDescription, createPriority, createContext, createLabels},
	run:    createTask,
}

type createRequest struct {
	Title       string   `json:"title"`
	Description string   `json:"description,omitempty"`
	Priority    string   `json:"priority,omitempty"`
	Context     string   `json:"context,omitempty"`
	Labels      []string `json:"labels,omitempty"`
}

func createTask(ctx context.Context, c *call) (answer, *failure) {
	for _, p := range c.Tool.params {
		if v := c.args.of(p); holdsTestCommand(v.text) || slices.ContainsFunc(v.list, holdsTestCommand) {
			return answer{}, invalid(`%s must not hold the label "Test command:", because Bot Army's tooling may run what follows it`, p.name)
		}
	}
	request := createRequest{
		Title:       c.args.of(createTitle).text,
		Description: c.args.of(createDescription).text,
		Priority:    c.args.of(createPriority).text,
		Context:     c.args.of(createContext).text,
		Labels:      c.args.of(createLabels).list,
	}
	// Taken before the block is added, whose date would make a repeat at midnight a new write.
	identity := request
	identity.Description, identity.Labels = strings.TrimSpace(request.Description), slices.Sorted(slices.Values(request.Labels))
	request.Description = withVerification(request.Description, time.Now())

	done, failed := c.write(ctx, write{subject: botarmy.SubjectTaskCreate, request: request, identity: identity, evidence: createdTask})
	return answer{width: len(request.Title), render: func(_, width int) Result {
		return Result{Text: "Created task " + done.TaskID + ": " + cut(oneLine(request.Title), width) + done.note(), Data: done}
	}}, failed
}

func createdTask(r *reply[taskIDs]) string {
	if !r.saysOK() && r.Fields.TaskID == nil {
		return ""
	}
	id, _ := namedTask(r)
	return id
}
