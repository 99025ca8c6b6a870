package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/due"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools/words"
)

var (
	searchQuery  = &param{name: "query", about: "The key words, in any order; * matches every task", required: true, most: columnWidth}
	searchStatus = &param{name: "status", about: "Usually left out", isFilter: true, choices: []string{
		anyOpenStatus, "completed", "next_action", "waiting_for", "someday_maybe", "reference", "claimed", "archived", "deleted", "active", "inbox", "done",
	}}
)

var taskSearchTool = Tool{
	Set: access.TaskSearch, Name: "gtd_task_search", Title: "Search tasks",
	Description: "Find tasks by words in their title, labels, context or description, best first, completed ones too. " +
		`A single match comes with its whole description. "What did I finish today?" is query * with status completed.`,
	Hints:  Hints{ReadOnly: true, Idempotent: true},
	params: []*param{searchQuery, filterPriority, filterLabel, filterContext, filterDueOn, filterDueBy, searchStatus, pageLimit, pageOffset},
	run:    searchTasks,
}

func searchTasks(ctx context.Context, c *call) (answer, *outcome.Failure) {
	text := c.text(searchQuery)
	query := words.NewQuery(text)
	f := filter{status: sameStatus(c.text(searchStatus)), idPrefix: idPrefix(text)}
	f.substring = cmp.Or(f.idPrefix, query.Substring())
	if !query.All() {
		f.query = query
	}
	// Otherwise "No tasks match" would pass for "nothing is due today".
	period, _ := due.ParsePeriod(text, time.Now())
	if !period.IsZero() || slices.Contains(priorities, strings.ToLower(text)) {
		c.warn("A query finds only words. For a day or a priority, use due_on or priority.")
	}
	return c.findTasks(ctx, f)
}
