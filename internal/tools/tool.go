// Package tools is the seven tools, a file each: their arguments, what they ask of
// Bot Army, and their result.
package tools

import (
	"context"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

// Instructions are what a model reads about the tools as a whole.
const Instructions = "Tools for one person's tasks, documents, chat and dice. " +
	"To finish a task, call gtd_task_complete with its title, without listing first. " +
	"For what is urgent, due or on a list, call gtd_task_list with that filter. " +
	"Create one task for each item. Nothing rings or repeats, and a task cannot be changed. " +
	"Pass days as spoken, such as tomorrow or Friday. Never read ids aloud. " +
	"A failed call's text starts with its reason and says what to do."

// The list is fixed: no setting, argument or header adds to it.
var catalogue = [...]*Tool{
	&chatTool, &taskListTool, &taskCreateTool, &taskCompleteTool, &taskSearchTool, &docsQueryTool, &randomRollTool,
}

// A Tool is one entry of the catalogue.
type Tool struct {
	Set                      access.Set // holds this tool alone
	Name, Title, Description string
	Hints                    Hints

	params []*param
	run    func(context.Context, *call) (answer, *outcome.Failure)
}

// Hints are MCP's annotations. All are stated, because their defaults assume the worst.
type Hints struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

// Catalogue lists the tools.
func Catalogue() []*Tool { return catalogue[:] }

// Find returns the tool with exactly this name, or nil.
func Find(name string) *Tool {
	for _, tool := range catalogue {
		if tool.Name == name {
			return tool
		}
	}
	return nil
}
