package tools

import (
	"context"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
)

var taskListTool = Tool{
	Set: access.TaskList, Name: "gtd_task_list", Title: "List tasks",
	Description: "List the open tasks, newest first.",
	Hints:       Hints{ReadOnly: true, Idempotent: true},
	params:      []*param{pageLimit, pageOffset},
	run:         listTasks,
}

type listRequest struct {
	paging
	Sort  string `json:"sort"`
	Order string `json:"order"`
}

func listTasks(ctx context.Context, c *call) (answer, *failure) {
	// Without a sort, Bot Army's order changes from page to page.
	request := listRequest{paging: c.paging(), Sort: "created_at", Order: "desc"}
	p, failed := fetchPage[bareTasks](ctx, c, botarmy.SubjectTaskList, request, request.paging)
	if failed != nil {
		return answer{}, failed
	}
	return p.answer(c.room), nil
}
