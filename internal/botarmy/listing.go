package botarmy

import (
	"context"
	"errors"

	"aipibridge/internal/outcome"
)

const (
	// mostTasks is where a listing stops.
	mostTasks = 10_000
	// mostIdlePages bounds the pages that bring no new task, when the list will not hold still.
	mostIdlePages = 16

	orderChanged = "Bot Army's order changed from page to page"
)

// A Listing says how far the tasks were read. No task is kept beyond its page.
type Listing struct {
	Unreadable int    // tasks that were left out
	Total      *int   // as Bot Army counts them, or nil
	Ended      bool   // no task follows the last one visited
	Stopped    bool   // the visitor had enough before the end
	Gap        string // why tasks may have been missed, or ""
}

// A walk reads page after page of the list, and visits each task once.
type walk struct {
	Listing
	first, expected int
	visit           func(*Task) (more bool)
	earlier         taskSizes // what a walk before this one has visited
	visited         int       // by both

	sizes   taskSizes // what this one has read
	next    int       // the offset of the next page
	nextID  string    // the task that was last seen there, or ""
	reached int       // the end of the furthest page
}

// List visits the tasks from an offset on, newest first, until visit has had enough.
// With an expected number of tasks, the pages ask for no more until it is passed, and
// descriptions may be left unread.
// It fails only if it could read nothing; otherwise the listing says what it missed.
func (r *Requester) List(ctx context.Context, offset, expected int, visit func(*Task) (more bool)) (*Listing, *outcome.Failure) {
	w := &walk{first: offset, expected: expected, visit: visit}
	return &w.Listing, r.walk(ctx, w)
}

// A task that leaves the list moves the later ones up, some of them behind the offset,
// and the total need not show it. So the pages overlap, and a page counts only if it
// starts with a task that has been read. Otherwise the walk steps back.
func (r *Requester) walk(ctx context.Context, w *walk) *outcome.Failure {
	defer r.Client.pages.learn(w)
	w.sizes.index = make(map[string]int, w.expected)
	w.next = w.first
	w.reached = w.first
	overlap, leastTotal := 1, mostTasks
	for idle := 0; idle < mostIdlePages; {
		p, failed := r.nextPage(ctx, w)
		if failed != nil {
			if w.visited == 0 || errors.Is(context.Cause(ctx), context.Canceled) {
				return failed
			}
			w.Gap = failed.Detail
			return nil // what was read counts, and the gap says why there is no more
		}
		w.Total = p.total
		if p.total == nil {
			leastTotal = 0
		} else {
			leastTotal = min(leastTotal, *p.total)
		}
		if p.start > w.first && !w.sizes.has(firstID(p.tasks)) {
			idle++
			overlap = min(4*overlap, largestPage)
			w.next = max(w.next-overlap, w.first)
			w.nextID = ""
			continue
		}
		if p.unconfirmed && w.next == w.first {
			w.Gap = "Bot Army did not confirm the offset"
		}

		isIdle := w.visitPage(p) == 0
		misplaced := p.unconfirmed || p.start < w.next
		switch {
		case w.Stopped:
			return nil
		case w.Ended && w.first+w.visited+w.Unreadable < leastTotal:
			w.Gap = orderChanged
			return nil
		case w.Ended:
			return nil
		case isIdle && misplaced:
			w.Gap = "Bot Army ignored the paging"
			return nil
		case p.end-w.first >= mostTasks:
			w.Gap = "only the newest 10,000 tasks were read"
			return nil
		case isIdle:
			idle++
		}
		again := p.tasks[max(len(p.tasks)-overlap, len(p.tasks)/2)]
		w.next = again.Position
		w.nextID = again.ID
	}
	w.Gap = orderChanged
	return nil
}

func (r *Requester) nextPage(ctx context.Context, w *walk) (*page, *outcome.Failure) {
	c := r.Client
	end := w.first + mostTasks
	if w.reached < w.first+w.expected {
		end = w.first + w.expected
	}
	limit := min(c.pages.limit(w, c.broker.MaxPayload()), end-w.next)
	// Without a sort, Bot Army's order changes from page to page.
	p, failed := r.fetchPage(ctx, SubjectTaskList, pageRequest{Offset: w.next, Limit: limit, Sort: "created_at", Order: "desc", plainList: w.expected > 0})
	// With a page, the timeout is the responder's own and not the call's.
	if p != nil && failed != nil && failed.Outcome == outcome.Timeout {
		c.pages.lose(span{w.next, w.next + limit})
	}
	return p, failed
}

// visitPage returns how many tasks were new to this walk. Unreadable ones have no id,
// so they count as new where no page has reached before.
func (w *walk) visitPage(p *page) (added int) {
	for i := max(w.first-p.start, 0); i < len(p.tasks); i++ {
		t := &p.tasks[i]
		countedBefore := t.ID == "" && t.Position < w.reached
		if countedBefore || w.sizes.has(t.ID) {
			continue
		}
		added++
		w.sizes.add(t)
		switch {
		case t.ID == "":
			w.Unreadable++
		case !w.earlier.has(t.ID):
			w.visited++
			more := w.visit(t)
			isLast := p.last && t.Position == p.end-1
			w.Stopped = !more && !isLast
		}
		if w.Stopped {
			break
		}
	}
	w.Ended = p.last && !w.Stopped
	w.reached = max(w.reached, p.end)
	return added
}
