package botarmy

import (
	"context"
	"errors"

	"aipibridge/internal/outcome"
)

// mostTasks is where a listing stops.
const mostTasks = 10_000

// A Listing says how far the tasks were read. No task is kept beyond its page.
type Listing struct {
	IDs        []string // of the tasks that were visited
	Unreadable int      // tasks that were left out
	Total      *int     // as Bot Army counts them, or nil
	Ended      bool     // no task follows the last one visited
	Stopped    bool     // the visitor had enough before the end
	Gap        string   // why tasks may have been missed, or ""

	seen map[string]bool // IDs, once there is a second reply that could repeat one
}

// A walk reads page after page, and visits each task once.
type walk struct {
	*Listing
	subject  string
	request  pageRequest // its Offset is where the walk starts
	pageSize func(next int) int
	visit    func(*Task) (more bool)
	onPage   func(*page) (more bool)
}

// List visits the tasks from an offset on, newest first, until visit has had enough.
// The pages ask for no more than the expected number of tasks, until it is passed.
// It fails only if it could read nothing; otherwise the listing says what it missed.
func (r *Requester) List(ctx context.Context, offset, expected int, visit func(*Task) (more bool)) (*Listing, *outcome.Failure) {
	return r.list(ctx, offset, expected, visit, func(*page) {})
}

func (r *Requester) list(ctx context.Context, offset, expected int, visit func(*Task) bool, onPage func(*page)) (*Listing, *outcome.Failure) {
	c, heaviest := r.Client, 0
	w := walk{
		Listing: new(Listing), subject: SubjectTaskList, visit: visit,
		// Without a sort, Bot Army's order changes from page to page.
		request: pageRequest{Offset: offset, Sort: "created_at", Order: "desc"},
		pageSize: func(next int) int {
			if left := offset + expected - next; left > 0 {
				return min(left, c.pageSizeAt(next))
			}
			return c.pageSizeAt(next)
		},
		onPage: func(p *page) bool {
			heaviest = max(heaviest, c.weigh(p))
			c.expectTasksOf(heaviest)
			onPage(p)
			return true
		},
	}
	failed := r.walk(ctx, &w)
	if failed == nil && offset == 0 && w.Ended {
		c.taskBytes.Store(int64(heaviest))
	}
	return w.Listing, failed
}

func (r *Requester) walk(ctx context.Context, w *walk) *outcome.Failure {
	first := w.request.Offset
	next, overlap, steady := first, 0, true
	for pages := 0; ; pages++ {
		size := min(w.pageSize(next), first+mostTasks-next)
		w.request.Offset, w.request.Limit = max(first, next-min(overlap, size/2)), size
		p, failed := r.fetchPage(ctx, w.subject, w.request)
		switch {
		case failed != nil && (pages == 0 || errors.Is(ctx.Err(), context.Canceled)):
			return failed
		case failed != nil:
			w.Gap = failed.Detail
			return nil //nolint:nilerr // what was read counts, and the gap says why there is no more
		case pages == 0 && p.unconfirmed:
			w.Gap = "Bot Army did not confirm the offset"
		}

		// A task that leaves the list moves the later ones up, some of them behind the offset.
		moved := 0
		if pages > 0 && p.total != nil && w.Total != nil {
			moved = *w.Total - *p.total
			steady = steady && moved == 0
		}
		w.Total, next = p.total, max(first, next-max(moved, 0))
		if p.start > next {
			overlap = max(overlap, 2*moved)
			continue
		}

		more, visited := w.onPage(p), len(w.IDs)+w.Unreadable
		if stopped := w.visitPage(p, next); stopped || p.last || !more {
			if w.Ended && steady && pages > 0 && w.Total != nil && len(w.IDs)+w.Unreadable < *w.Total-first {
				w.Gap = "Bot Army's order changed from page to page"
			}
			return nil
		}
		switch {
		case p.end <= next || p.unconfirmed && len(w.IDs)+w.Unreadable == visited:
			w.Gap = "Bot Army ignored the paging"
			return nil
		case p.end-first >= mostTasks:
			w.Gap = "only the newest 10,000 tasks were read"
			return nil
		}
		next = p.end
		w.remember()
	}
}

// visitPage visits the tasks from a position on that have not been visited.
func (w *walk) visitPage(p *page, from int) (stopped bool) {
	for i := max(from-p.start, 0); i < len(p.tasks); i++ {
		switch t := &p.tasks[i]; {
		case t.ID == "":
			w.Unreadable++
		case !w.seen[t.ID]:
			if w.IDs = append(w.IDs, t.ID); w.seen != nil {
				w.seen[t.ID] = true
			}
			if !w.visit(t) {
				w.Ended = p.last && i == len(p.tasks)-1
				w.Stopped = !w.Ended
				return true
			}
		}
	}
	w.Ended = p.last
	return false
}

func (l *Listing) remember() {
	if l.seen == nil {
		l.seen = make(map[string]bool, len(l.IDs))
		for _, id := range l.IDs {
			l.seen[id] = true
		}
	}
}
