package tools

import (
	"context"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
)

var (
	searchQuery  = &param{name: "query", about: "Words that the title or description holds, in this order; * matches every task", required: true}
	searchStatus = &param{name: "status", about: "Only tasks with this status", choices: []string{
		"active", "inbox", "next_action", "waiting_for", "someday_maybe", "reference", "claimed", "done", "completed", "archived", "deleted",
	}}
	searchContext = &param{name: "context", about: "Only tasks in this context, such as inbox or next", most: columnWidth}
)

var taskSearchTool = Tool{
	Set: access.TaskSearch, Name: "gtd_task_search", Title: "Search tasks",
	Description: "Find tasks by their text. Only active and inbox tasks are found reliably.",
	Hints:       Hints{ReadOnly: true, Idempotent: true},
	params:      []*param{searchQuery, searchStatus, searchContext, pageLimit, pageOffset},
	run:         searchTasks,
}

type searchRequest struct {
	Query   string        `json:"query"`
	Filters searchFilters `json:"filters,omitzero"`
	paging
}

type searchFilters struct {
	Status  string `json:"status,omitempty"`
	Context string `json:"context,omitempty"`
}

func searchTasks(ctx context.Context, c *call) (answer, *failure) {
	request := searchRequest{
		Query:   c.args.of(searchQuery).text,
		Filters: searchFilters{c.args.of(searchStatus).text, c.args.of(searchContext).text},
		paging:  c.paging(),
	}
	p, failed := fetchPage[describedTasks](ctx, c, botarmy.SubjectTaskSearch, request, request.paging)
	if failed != nil {
		return answer{}, failed
	}
	if status := request.Filters.Status; status != "active" && status != "inbox" {
		p.caveats += "\nThis may be incomplete: search finds only active and inbox tasks reliably."
	}
	return p.answer(c.room), nil
}
