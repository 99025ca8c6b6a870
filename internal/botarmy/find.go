package botarmy

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"aipibridge/internal/outcome"
)

// A Finding is a reading of the whole list, and of what a search added to it.
type Finding struct {
	Listing
	SearchFailed   bool // or it answered from a few titles only
	SearchCut      bool // it has more hits than were read
	UnreadableHits int
}

// A Search is what to ask of Bot Army's own search.
type Search struct {
	Substring string // "" asks nothing
	Status    string // exactly this one, or "" for what the list lacks
	// Needed says, once the list has been read, whether tasks that it lacks could change the answer.
	Needed func() bool
	// Missed, if set, says after that search whether to ask for all tasks with the status.
	// Bot Army's search reads no labels, and knows no other spelling of a word.
	Missed func() bool
}

// A finder visits each task once, whether the list or a search gave it.
type finder struct {
	Finding
	army  *Requester
	visit func(*Task)
	seen  map[string]bool

	refused bool // the last search never reached the task bot
}

func (f *finder) add(t *Task) {
	if !f.seen[t.ID] {
		f.seen[t.ID] = true
		f.visit(t)
	}
}

// Find visits every task in the list, and then those that only Bot Army's own search
// knows, above all completed ones. Other calls see the same tasks, so visit must not
// change them. It fails only if it could read nothing; otherwise it says what it missed.
func (r *Requester) Find(ctx context.Context, s Search, visit func(*Task)) (Finding, *outcome.Failure) {
	f := finder{army: r, visit: visit, seen: map[string]bool{}}
	listFailed := f.readList(ctx)
	switch {
	case s.Substring == "":
	case listFailed != nil:
		f.search(ctx, s)
	case s.Needed():
		// The open tasks would crowd these out of the hits, or make too large a reply.
		s.Status = cmp.Or(s.Status, "completed")
		f.search(ctx, s)
		mayAskAll := s.Missed != nil && s.Substring != "*" && !f.SearchFailed
		if mayAskAll && s.Missed() {
			f.searchAll(ctx, s.Status)
		}
	}
	if len(f.seen) == 0 || errors.Is(ctx.Err(), context.Canceled) {
		return f.Finding, listFailed
	}
	return f.Finding, nil
}

// FindByID visits the tasks whose id starts with the prefix, which is in lower case.
// It reads the list only if a search does not settle that.
func (r *Requester) FindByID(ctx context.Context, prefix string, visit func(*Task)) (Finding, *outcome.Failure) {
	found := false
	f := finder{army: r, seen: map[string]bool{}, visit: func(t *Task) {
		if strings.HasPrefix(strings.ToLower(t.ID), prefix) {
			found = true
			visit(t)
		}
	}}
	f.search(ctx, Search{Substring: prefix})
	allHits := !f.SearchFailed && !f.SearchCut
	noOther := allHits || ParseTaskID(prefix) != ""
	if found && noOther {
		return f.Finding, nil
	}
	// The list also refills the memory of a task bot that forgets its tasks after each write.
	failed := f.readList(ctx)
	return f.Finding, failed
}

func (f *finder) readList(ctx context.Context) (failed *outcome.Failure) {
	f.Listing, failed = f.army.readAll(ctx, f.add)
	if failed != nil {
		f.Gap = failed.Detail
	}
	return failed
}

// searchAll asks for every task with a status, unless the reply may be too large to arrive.
func (f *finder) searchAll(ctx context.Context, status string) {
	c := f.army.Client
	if !c.pages.hitsFit(c.broker.MaxPayload()) {
		f.SearchCut = true
		return
	}
	f.search(ctx, Search{Substring: "*", Status: status})
	if f.SearchFailed && !f.refused && ctx.Err() == nil {
		c.pages.loseHits()
	}
}

// search reads one page of hits, which is all that the responder gives.
func (f *finder) search(ctx context.Context, s Search) {
	asked := pageRequest{Query: s.Substring, Limit: largestPage}
	asked.Filters.Status = s.Status
	p, failed := f.army.fetchPage(ctx, SubjectTaskSearch, asked)
	f.SearchFailed = failed != nil || p.bare
	f.refused = failed != nil && failed.Certain
	if failed != nil {
		return
	}
	f.SearchCut = !p.bare && !p.last
	f.UnreadableHits = 0
	for _, t := range p.tasks {
		if t.ID == "" {
			f.UnreadableHits++
		} else {
			f.add(&t)
		}
	}
}
