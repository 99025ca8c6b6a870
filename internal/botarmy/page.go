package botarmy

import (
	"cmp"
	"context"
	"slices"

	"aipibridge/internal/outcome"
)

// A reply over the broker's max_payload gets the task bot disconnected, and nothing
// says how large a task is before it has been sent. So a page is sized to fill at most
// a quarter of max_payload if its tasks are like the heaviest seen so far, and to stay
// under max_payload even if each is as large as a caller can make it.
const (
	usualPage   = 20
	largestPage = 50 // also what a search returns, whatever it is asked for

	// MaxTaskBytes bounds a new task as JSON.
	MaxTaskBytes    = 18_000
	storedTaskBytes = MaxTaskBytes + 1000 // with the fields that Bot Army adds
)

// replyBytes is the most that a reply should hold.
func (c *Client) replyBytes() int { return min(c.broker.MaxPayload(), 1<<20) / 4 }

func (c *Client) pageSize() int {
	size := usualPage
	if seen := int(c.taskBytes.Load()); seen > 0 {
		size = c.replyBytes() / seen
	}
	return max(1, min(size, largestPage, 4*c.replyBytes()/storedTaskBytes))
}

// A span is a range of positions in the list, or of bytes in a reply.
type span struct{ start, end int }

func (s *span) overlaps(start, end int) bool { return s != nil && start < s.end && end > s.start }

// pageSizeAt asks for a lost page in parts. Tasks that the bridge did not make can be
// of any size, and the same request would get the task bot disconnected again.
func (c *Client) pageSizeAt(start int) int {
	const parts = 4
	size := c.pageSize()
	if lost := c.lostPage.Load(); lost.overlaps(start, start+size) {
		return max(1, lost.start-start, min(size, (lost.end-lost.start)/parts))
	}
	return size
}

// weigh returns the size to expect of a task, going by one page of the list.
func (c *Client) weigh(p *page) int {
	lost := c.lostPage.Load()
	if !lost.overlaps(p.start, p.end) { // a few tasks say little about a whole page
		return len(p.body) / max(len(p.tasks), min(usualPage, c.pageSize()))
	}
	if p.end >= lost.end || p.last {
		c.lostPage.CompareAndSwap(lost, nil)
	}
	return len(p.body) / max(len(p.tasks), 1)
}

// expectTasksOf raises the size that is expected of a task. Only a reading of the whole list lowers it.
func (c *Client) expectTasksOf(bytes int) {
	if int64(bytes) > c.taskBytes.Load() {
		c.taskBytes.Store(int64(bytes))
	}
}

// noteNewTask expects the usual page to hold one more task of this size.
func (c *Client) noteNewTask(bytes int) {
	if seen := int(c.taskBytes.Load()); seen > 0 {
		c.expectTasksOf(seen + (bytes-seen)/usualPage)
	}
}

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

	brief bool // the descriptions are not needed
}

type pageReply struct {
	Tasks      taskArray `json:"tasks"`
	TotalCount *int      `json:"total_count"`
	Total      *int      `json:"total"`
	Offset     *int      `json:"offset"`
	Limit      *int      `json:"limit"`
}

// A page is one reply's tasks. Responders may ignore the limit and the offset.
type page struct {
	tasks       []Task
	body        []byte
	start, end  int  // positions in the whole list
	total       *int // nil when Bot Army does not say
	last        bool
	unconfirmed bool // the reply does not say where it starts
	bare        bool // it holds nothing but its tasks, as a search does while its breaker is open
}

func (r *Requester) fetchPage(ctx context.Context, subject string, asked pageRequest) (*page, *outcome.Failure) {
	body, failed := r.fetch(ctx, subject, &asked)
	if failed != nil {
		return nil, failed
	}
	p := &page{body: body}
	failed = read(r.Client, subject, body, succeeded|finished, func(r *reply[pageReply]) *outcome.Failure {
		return p.take(r.data(), asked)
	})
	// A reply that was too large shows as the responder's own timeout.
	if failed != nil && failed.Outcome == outcome.Timeout && subject == SubjectTaskList {
		r.Client.lostPage.Store(&span{asked.Offset, asked.Offset + asked.Limit})
	}
	return p, failed
}

func (p *page) take(data *pageReply, asked pageRequest) *outcome.Failure {
	// An empty array is a true "no tasks", and a missing one is not.
	if data == nil || data.Tasks == nil || len(data.Tasks) > 0 && !slices.ContainsFunc(data.Tasks, func(t Task) bool { return t.ID != "" }) {
		return noEvidence("a list of tasks")
	}
	p.tasks, p.start, p.total = data.Tasks, asked.Offset, cmp.Or(data.TotalCount, data.Total)
	p.bare = p.total == nil && data.Offset == nil && data.Limit == nil
	switch {
	case data.Offset != nil:
		p.start = *data.Offset
	case len(p.tasks) > asked.Limit:
		p.start = 0
	default:
		p.unconfirmed = asked.Offset > 0
	}
	p.end = p.start + len(p.tasks)
	if p.start < 0 || p.start > asked.Offset || len(p.tasks) == 0 && p.total != nil && *p.total > p.start {
		return outcome.Fail(outcome.BadReply, "Bot Army's reply contradicts its own paging")
	}
	if p.total != nil && (*p.total < 0 || len(p.tasks) > 0 && *p.total < p.end) {
		p.total = nil
	}
	if p.total != nil {
		p.last = p.end >= *p.total
	} else { // a page that is full by the responder's own limit is not known to be the last
		p.last = len(p.tasks) == 0 || len(p.tasks) < *cmp.Or(data.Limit, &asked.Limit)
	}
	for i := range p.tasks {
		p.tasks[i].Position = p.start + i
		p.tasks[i].describe(p.body, !asked.brief)
	}
	return nil
}
