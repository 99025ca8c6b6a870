package botarmy

import (
	"bytes"
	"context"
	"strings"

	"aipibridge/internal/outcome"
)

// A Finding is a reading of the whole list, and of what a search added to it.
type Finding struct {
	*Listing
	SearchFailed   bool // or it answered from a few titles only
	SearchCut      bool // it has more hits than were read
	UnreadableHits int
}

// A Search is what to ask of Bot Army's own search.
type Search struct {
	Substring string // "" asks nothing
	Status    string // exactly this one, or "" for any
	OpenOnly  bool   // completed tasks are of no interest
}

// Find visits every task in the list, and then those that only Bot Army's own search
// knows, above all completed ones.
func (r *Requester) Find(ctx context.Context, s Search, visit func(*Task)) (Finding, *outcome.Failure) {
	substring, status := s.Substring, s.Status
	all := func(t *Task) bool { visit(t); return true }
	hits := largeHits{substring: []byte(strings.ToLower(substring)), large: r.Client.replyBytes() / 2 / largestPage}
	listing, listFailed := r.list(ctx, 0, 0, all, hits.add)
	f := Finding{Listing: listing}
	switch {
	case substring == "", listFailed != nil && (ctx.Err() != nil || listFailed.Outcome == outcome.RateLimited):
		return f, listFailed
	case listFailed != nil:
		f.Gap = listFailed.Detail
	}

	// The open tasks can crowd out the completed ones, or make too large a reply.
	if status == "" {
		f.SearchCut = true
		if hits.bytes <= r.Client.replyBytes()/2 {
			r.search(ctx, &f, substring, "", all)
		}
		if f.SearchCut && !s.OpenOnly {
			status = "completed"
		}
	}
	if status != "" {
		r.search(ctx, &f, substring, status, all)
	}
	if listFailed != nil && len(f.IDs) == 0 {
		return f, listFailed
	}
	return f, nil
}

// search reads one page, or with a status as many as the responder will give.
func (r *Requester) search(ctx context.Context, f *Finding, substring, status string, visit func(*Task) bool) {
	f.remember()
	bare := false
	w := walk{
		Listing: &Listing{IDs: f.IDs, seen: f.seen}, subject: SubjectTaskSearch, visit: visit,
		request:  pageRequest{Query: substring},
		pageSize: func(int) int { return largestPage },
		onPage:   func(p *page) bool { bare = p.bare; return status != "" && !bare },
	}
	w.request.Filters.Status = status
	failed := r.walk(ctx, &w)
	f.IDs, f.UnreadableHits = w.IDs, w.Unreadable
	f.SearchFailed = failed != nil || bare
	f.SearchCut = !f.SearchFailed && !w.Ended
}

// largeHits adds up the large tasks that a search would return. It returns its first
// hits whole, however few are asked for.
type largeHits struct {
	substring    []byte
	large, bytes int
}

func (h *largeHits) add(p *page) {
	for i := range p.tasks {
		at := p.tasks[i].bytes
		stored := p.body[at.start:max(at.start, at.end)]
		if len(h.substring) > 0 && len(stored) > h.large && h.bytes <= h.large*largestPage*2 &&
			(string(h.substring) == "*" || bytes.Contains(bytes.ToLower(stored), h.substring)) {
			h.bytes += len(stored)
		}
	}
}

// FindByID visits the tasks whose id starts with the prefix, which is in lower case.
// It reads the list only if a search does not settle that.
func (r *Requester) FindByID(ctx context.Context, prefix string, visit func(*Task)) (Finding, *outcome.Failure) {
	found := map[string]bool{}
	only := func(t *Task) bool {
		if strings.HasPrefix(strings.ToLower(t.ID), prefix) && !found[t.ID] {
			found[t.ID] = true
			visit(t)
		}
		return true
	}
	f := Finding{Listing: new(Listing)}
	r.search(ctx, &f, prefix, "", only)
	if len(found) > 0 && (ParseTaskID(prefix) != "" || !f.SearchFailed && !f.SearchCut) {
		return f, nil
	}
	// The list also refills the memory of a task bot that forgets its tasks after each write.
	listing, failed := r.List(ctx, 0, 0, only)
	listing.IDs = append(listing.IDs, f.IDs...)
	f.Listing = listing
	return f, failed
}
