package tools

import (
	"cmp"
	"context"
	"slices"
)

var (
	pageLimit  = &param{name: "limit", about: "How many tasks to return", kind: number, least: 1, most: 500, fallback: 20}
	pageOffset = &param{name: "offset", about: "How many tasks to skip", kind: number, most: 1_000_000}
)

type paging struct {
	Limit  int `json:"limit"`
	Offset int `json:"offset"`
}

func (c *call) paging() paging {
	return paging{c.args.of(pageLimit).number, c.args.of(pageOffset).number}
}

type pageReply[Tasks ~[]task] struct {
	Tasks      Tasks `json:"tasks"`
	TotalCount *int  `json:"total_count"`
	Total      *int  `json:"total"`
	Offset     *int  `json:"offset"`
	Limit      int   `json:"limit"`
}

// A page is the tasks from an offset on.
type page struct {
	tasks   []task
	offset  int
	total   *int // nil when Bot Army does not say
	more    bool // a later offset has further tasks
	caveats string
}

func fetchPage[Tasks ~[]task](ctx context.Context, c *call, subject string, request any, asked paging) (*page, *failure) {
	r, failed := ask[pageReply[Tasks]](ctx, c, subject, request)
	if failed != nil {
		return nil, failed
	}
	data := r.data()
	// An empty array is a true "no tasks", and a missing one is not.
	if data == nil || data.Tasks == nil || slices.ContainsFunc(data.Tasks, func(t task) bool { return t.id == "" }) {
		return nil, noEvidence("a list of tasks")
	}
	return data.page(asked)
}

// page cuts out what was asked for, since some responders ignore the paging.
func (r *pageReply[Tasks]) page(asked paging) (*page, *failure) {
	p := &page{offset: asked.Offset, total: cmp.Or(r.TotalCount, r.Total)}
	start := asked.Offset // of the reply's first task
	switch {
	case r.Offset != nil:
		start = *r.Offset
	case len(r.Tasks) > asked.Limit:
		start = 0
	case asked.Offset > 0:
		p.caveats = "\nThis may be incomplete or repeat a page: Bot Army did not confirm the offset."
	}
	end := start + len(r.Tasks)
	if start < 0 || start > asked.Offset || len(r.Tasks) == 0 && p.total != nil && *p.total > start {
		return nil, fail(badReply, "Bot Army's reply contradicts its own paging")
	}
	if p.total != nil && (*p.total < 0 || len(r.Tasks) > 0 && *p.total < end) {
		p.total = nil
	}

	rest := r.Tasks[min(asked.Offset-start, len(r.Tasks)):]
	p.tasks = rest[:min(asked.Limit, len(rest))]
	pagingIgnored := start != asked.Offset || len(r.Tasks) > asked.Limit
	switch {
	case len(rest) > len(p.tasks):
		p.more = true
	case p.total != nil && *p.total <= end:
	case pagingIgnored:
		p.caveats = "\nThis may be incomplete: Bot Army ignored the paging. A narrower search reaches the rest."
	default:
		// A page that is full by the responder's own limit is not known to be the last.
		p.more = p.total != nil || len(p.tasks) == asked.Limit || len(p.tasks) > 0 && len(p.tasks) == r.Limit
	}
	return p, nil
}
