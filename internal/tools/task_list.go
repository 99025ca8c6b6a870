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
	if !c.args.filtered {
		return c.listPage(ctx)
	}
	f, failed := c.filter()
	if failed != nil {
		return answer{}, failed
	}
	f.status = anyOpenStatus
	return c.findTasks(ctx, f)
}

// listPage reads no more of the list than it can show. Its offsets are Bot Army's.
func (c *call) listPage(ctx context.Context) (answer, *outcome.Failure) {
	limit, room := c.args.of(pageLimit).number, c.room
	expected := min(limit, room/c.leastBytes(new(botarmy.Task)))
	p := &taskPage{offset: c.args.of(pageOffset).number, tasks: make([]*botarmy.Task, 0, expected)}
	full := func() bool { return len(p.tasks) == limit || room <= 0 }
	finished := 0
	listing, failed := c.army.List(ctx, p.offset, expected, func(t *botarmy.Task) bool {
		switch {
		case !t.Open():
			finished++
		case full():
			p.more = true
		default:
			t.Description = ""
			p.tasks = append(p.tasks, t)
			room -= c.leastBytes(t)
		}
		// Bot Army's total counts some finished tasks. If it is known to, read on and count them.
		recount := finished > 0 && p.offset == 0
		return !full() || recount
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
