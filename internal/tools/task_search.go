package tools

import (
	"context"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/due"
	"aipibridge/internal/outcome"
	"aipibridge/internal/words"
)

var (
	searchQuery  = &param{name: "query", about: "The key words, in any order; * matches every task", required: true, orFilter: true, most: columnWidth}
	searchStatus = &param{name: "status", about: "Usually left out. Only tasks with this status", isFilter: true, choices: []string{
		anyOpenStatus, "completed", "next_action", "waiting_for", "someday_maybe", "reference", "claimed", "archived", "deleted", "active", "inbox", "done",
	}, synonyms: map[string]string{
		"pending": anyOpenStatus, "todo": anyOpenStatus, "incomplete": anyOpenStatus, "finished": "completed", "complete": "completed",
		"next": "next_action", "waiting": "waiting_for", "someday": "someday_maybe",
	}}
)

var taskSearchTool = Tool{
	Set: access.TaskSearch, Name: "gtd_task_search", Title: "Search tasks",
	Description: "Find tasks by words in their title, labels, context or description, best first, completed ones too. " +
		`For "do I have anything about the dentist?" or "what are the details of the gate task?". A single match comes with its whole description.`,
	Hints:  Hints{ReadOnly: true, Idempotent: true},
	params: []*param{searchQuery, filterPriority, filterLabel, filterContext, filterDueBy, searchStatus, pageLimit, pageOffset},
	run:    searchTasks,
}

func searchTasks(ctx context.Context, c *call) (answer, *outcome.Failure) {
	f, text := c.filter(), c.args.of(searchQuery).text
	f.query, f.idPrefix, f.status = words.NewQuery(text), idPrefix(text), sameStatus(c.args.of(searchStatus).text)
	switch word := strings.TrimPrefix(strings.ToLower(text), "due "); word {
	case "urgent", "high", "low":
		f.meant = &filter{priority: word}
	case "today", "tomorrow", "overdue", "this week":
		day, _ := due.ParseBy(word, time.Now())
		f.meant = &filter{dueBy: day}
	}
	return c.findTasks(ctx, f)
}
