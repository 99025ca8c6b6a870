package botarmy

import (
	"cmp"
	"context"
	"slices"
	"time"

	"aipibridge/internal/outcome"
)

// A pageRequest is a list's or a search's.
type pageRequest struct {
	Query   string `json:"query,omitempty"`
	Filters struct {
		Status string `json:"status,omitempty"`
	} `json:"filters,omitzero"`
	Limit  int    `json:"limit"`
	Offset int    `json:"offset"`
	Sort   string `json:"sort,omitempty"`
	Order  string `json:"order,omitempty"`

	plainList bool // only what a list without a filter shows is needed
}

type pageReply struct {
	Tasks      taskArray `json:"tasks"`
	TotalCount *int      `json:"total_count"`
	Total      *int      `json:"total"`
	Offset     *int      `json:"offset"`
	Limit      *int      `json:"limit"`
}

// A span is a range of positions in the list, or of bytes in a reply.
type span struct{ start, end int }

func (s span) in(body []byte) []byte { return body[s.start:s.end] }

// A page is one reply's tasks. Responders may ignore the limit and the offset.
type page struct {
	span        // in the whole list
	tasks       []Task
	total       *int // nil when Bot Army does not say
	last        bool
	unconfirmed bool // the reply does not say where it starts
	bare        bool // it holds nothing but its tasks, as a search does while its breaker is open
}

func (r *Requester) fetchPage(ctx context.Context, subject string, asked pageRequest) (*page, *outcome.Failure) {
	sent := time.Now()
	body, failed := r.fetch(ctx, subject, &asked)
	if failed != nil {
		return nil, failed
	}
	p := new(page)
	failed = read(r.Client, subject, body, succeeded|finished, func(r *reply[pageReply]) *outcome.Failure {
		return p.take(r.data(), asked)
	})
	if subject == SubjectTaskList && failed == nil {
		r.Client.listed.Store(time.Now().Unix())
	}
	for i := range p.tasks {
		p.tasks[i].Position = p.start + i
		p.tasks[i].ReadAt = sent
		p.tasks[i].inList = subject == SubjectTaskList
		p.tasks[i].readRest(body, asked.plainList)
	}
	return p, failed
}

// firstID returns the id of the first task that can be read, or "".
func firstID(tasks []Task) string {
	if i := slices.IndexFunc(tasks, func(t Task) bool { return t.ID != "" }); i >= 0 {
		return tasks[i].ID
	}
	return ""
}

func (p *page) take(data *pageReply, asked pageRequest) *outcome.Failure {
	// An empty array is a true "no tasks", and a missing one is not.
	if data == nil || data.Tasks == nil {
		return noEvidence("a list of tasks")
	}
	empty := len(data.Tasks) == 0
	if !empty && firstID(data.Tasks) == "" {
		return noEvidence("a list of tasks")
	}
	p.tasks = data.Tasks
	p.total = cmp.Or(data.TotalCount, data.Total)
	p.bare = cmp.Or(p.total, data.Offset, data.Limit) == nil
	switch {
	case data.Offset != nil:
		p.start = *data.Offset
	case len(p.tasks) <= asked.Limit: // more would show that the paging was ignored
		p.start = asked.Offset
		p.unconfirmed = asked.Offset > 0
	}
	p.end = p.start + len(p.tasks)

	withheld := empty && p.total != nil && *p.total > p.start
	if withheld || p.start < 0 || p.start > asked.Offset {
		return outcome.Fail(outcome.BadReply, "Bot Army's reply contradicts its own paging")
	}
	leastTotal := p.end
	if empty {
		leastTotal = 0
	}
	if p.total != nil && *p.total >= leastTotal {
		p.last = p.end >= *p.total
		return nil
	}
	// Without a total, a page that is full by the responder's own limit may not be the last.
	p.total = nil
	p.last = empty || len(p.tasks) < *cmp.Or(data.Limit, &asked.Limit)
	return nil
}
