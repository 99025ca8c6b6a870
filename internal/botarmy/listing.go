package botarmy

import (
	"context"
	"errors"
	"slices"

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
// With an expected number of tasks, the pages ask for no more until it is passed, and
// descriptions may be left unread.
// It fails only if it could read nothing; otherwise the listing says what it missed.
func (r *Requester) List(ctx context.Context, offset, expected int, visit func(*Task) (more bool)) (*Listing, *outcome.Failure) {
	return r.list(ctx, offset, expected, visit, func(*page) {})
}

func (r *Requester) list(ctx context.Context, offset, expected int, visit func(*Task) bool, onPage func(*page)) (*Listing, *outcome.Failure) {
	c, heaviest := r.Client, 0
	w := walk{
		Listing: new(Listing), subject: SubjectTaskList, visit: visit,
		// Without a sort, Bot Army's order changes from page to page.
		request: pageRequest{Offset: offset, Sort: "created_at", Order: "desc", brief: expected > 0},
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

// mostStepsBack bounds the pages that are asked for in vain when the list will not hold still.
const mostStepsBack = 16

const orderChanged = "Bot Army's order changed from page to page"

// A task that leaves the list moves the later ones up, some of them behind the offset,
// and the total need not show it. So the list's pages overlap, and a page counts only
// if it starts with a task that has been seen.
func (r *Requester) walk(ctx context.Context, w *walk) *outcome.Failure {
	first := w.request.Offset
	next, reached, overlap, stepsBack, steady := first, first, 0, 0, true
	if w.subject == SubjectTaskList { // a search has no order to keep
		overlap = 1
	}
	for pages := 0; ; pages++ {
		offset := max(first, next-min(overlap, (w.pageSize(next)+1)/2))
		w.request.Offset, w.request.Limit = offset, min(max(w.pageSize(offset), next-offset+1), first+mostTasks-offset)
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
		steady = steady && (w.Total == nil || p.total == nil || *w.Total == *p.total)
		w.Total = p.total

		if overlap > 0 && p.start > first && !w.continuesWith(p) {
			if stepsBack++; stepsBack <= mostStepsBack {
				next, overlap = offset, min(4*overlap, largestPage)
				continue
			}
			w.Gap, overlap = orderChanged, 0
		}

		more, visited := w.onPage(p), len(w.IDs)+w.Unreadable
		if stopped := w.visitPage(p, first, reached); stopped || p.last || !more {
			if w.Ended && steady && pages > 0 && w.Total != nil && len(w.IDs)+w.Unreadable < *w.Total-first {
				w.Gap = orderChanged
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
		next, reached = p.end, max(reached, p.end)
		w.remember()
	}
}

// continuesWith reports whether the page's first readable task has been visited.
func (w *walk) continuesWith(p *page) bool {
	i := slices.IndexFunc(p.tasks, func(t Task) bool { return t.ID != "" })
	return i >= 0 && w.seen[p.tasks[i].ID]
}

// visitPage visits the tasks from a position on that have not been visited. Unreadable
// ones have no id, so they are counted from where the earlier pages reached.
func (w *walk) visitPage(p *page, from, reached int) (stopped bool) {
	for i := max(from-p.start, 0); i < len(p.tasks); i++ {
		switch t := &p.tasks[i]; {
		case t.ID == "" && t.Position >= reached:
			w.Unreadable++
		case t.ID != "" && !w.seen[t.ID]:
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
