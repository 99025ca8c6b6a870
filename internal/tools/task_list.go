package tools

import (
	"context"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
)

var taskListTool = Tool{
	Set: access.TaskList, Name: "gtd_task_list", Title: "List tasks",
	Description: "List or count the open tasks, newest first. Filters answer in one call: " +
		`"what's urgent?" is priority urgent, "what's due today?" is due_by today, "what's on my shopping list?" is label shopping.`,
	Hints:  Hints{ReadOnly: true, Idempotent: true},
	params: []*param{filterPriority, filterLabel, filterContext, filterDueBy, pageLimit, pageOffset},
	run:    listTasks,
}

func listTasks(ctx context.Context, c *call) (answer, *outcome.Failure) {
	f := c.filter()
	if f == (filter{}) {
		return c.listAll(ctx)
	}
	f.status = anyOpenStatus
	return c.findTasks(ctx, f)
}

// listAll reads no more of the list than it can show. Its offsets are Bot Army's.
func (c *call) listAll(ctx context.Context) (answer, *outcome.Failure) {
	limit, room := c.args.of(pageLimit).number, c.room
	expected := min(limit, room/c.leastBytes(new(botarmy.Task)))
	p := &taskPage{offset: c.args.of(pageOffset).number, tasks: make([]*botarmy.Task, 0, expected)}
	open, finished := 0, 0
	listing, failed := c.army.List(ctx, p.offset, expected, func(t *botarmy.Task) bool {
		wanted := len(p.tasks) < limit && room > 0
		switch {
		case !t.Open():
			finished++
		case wanted:
			t.Description = ""
			p.tasks, room = append(p.tasks, t), room-c.leastBytes(t)
			wanted = len(p.tasks) < limit && room > 0
			fallthrough
		default:
			open++
		}
		// Bot Army's total counts some finished tasks. If it is known to, count anew.
		return wanted || finished > 0 && p.offset == 0
	})
	if failed != nil {
		return answer{}, failed
	}
	p.more = open > len(p.tasks) || listing.Stopped
	if listing.Total != nil {
		p.total = new(*listing.Total - finished)
	}
	return c.showPage(p, listing), nil
}
