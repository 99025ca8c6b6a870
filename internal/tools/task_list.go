package tools

import (
	"context"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
)

var taskListTool = Tool{
	Set: access.TaskList, Name: "gtd_task_list", Title: "List tasks",
	Description: `List or count the open tasks, newest first. "What's due tomorrow?" is due_on tomorrow. ` +
		`A list is a label: "what's on my shopping list?" is label shopping, and "what lists do I have?" is label "?".`,
	Hints:  Hints{ReadOnly: true, Idempotent: true},
	params: []*param{filterPriority, filterLabel, filterContext, filterDueOn, filterDueBy, pageLimit, pageOffset},
	run:    listTasks,
}

func listTasks(ctx context.Context, c *call) (answer, *outcome.Failure) {
	if c.filtered {
		return c.findTasks(ctx, filter{status: anyOpenStatus})
	}
	// A plain list reads no more than it can show. Its offsets are Bot Army's.
	size := c.pageSize()
	p := &taskPage{offset: c.number(pageOffset), tasks: make([]*botarmy.Task, 0, size)}
	finished := 0
	listing, failed := c.army.List(ctx, p.offset, size, func(t *botarmy.Task) bool {
		switch {
		case !t.Open():
			finished++
		case len(p.tasks) == size:
			p.more = true
		default:
			t.Description = ""
			p.tasks = append(p.tasks, t)
		}
		// Bot Army's total counts some finished tasks. If it is known to, read on and count them.
		recount := finished > 0 && p.offset == 0
		return len(p.tasks) < size || recount
	})
	if failed != nil {
		return answer{}, failed
	}
	p.more = p.more || listing.Stopped
	if listing.Total != nil {
		p.Total = new(*listing.Total - finished)
	}
	return c.showPage(p, listing.Gap, listing.Unreadable), nil
}
