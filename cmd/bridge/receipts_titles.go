package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

// mostLookups keeps a listing within a caller's default burst of 60 requests, of which a
// call with its handshake takes five. It also spares Bot Army, whose whole list each search reads.
const mostLookups = 12

// A titleLookup calls the tools as any caller does. The admin listener has no login, so it has no titles.
type titleLookup struct {
	bridge *check.Client
	wanted map[string]bool   // the ids that have no title yet
	titles map[string]string // by id
	calls  int
	err    error // which ends the lookup
}

// lookUpTitles returns the titles that it found, by task id, and why it stopped early.
func lookUpTitles(ctx context.Context, token config.Token, file *config.File, writes []listedWrite) (map[string]string, error) {
	plan, err := setup.FindBridge(file, token, check.Options{Timeout: 15 * time.Second})
	l := titleLookup{bridge: plan.Bridge, wanted: map[string]bool{}, titles: map[string]string{}, err: err}
	for _, w := range writes {
		l.wanted[w.TaskID] = true
	}
	delete(l.wanted, "")

	// Both lists start with the newest tasks, so a page of each usually has them all.
	l.read(ctx, "gtd_task_list")
	l.read(ctx, "gtd_task_search", "query=*", "status=completed")
	for _, w := range slices.Backward(writes) {
		if l.wanted[w.TaskID] {
			l.read(ctx, "gtd_task_search", "query="+w.TaskID)
			delete(l.wanted, w.TaskID)
		}
	}
	return l.titles, l.err
}

// read takes one page of a call's results after another, while each has a title that is wanted.
func (l *titleLookup) read(ctx context.Context, call ...string) {
	offset := 0
	for l.err == nil && len(l.wanted) > 0 {
		l.calls++
		if l.calls > mostLookups {
			l.err = errors.New("there are too many to look up at once. Narrow the list with --since or --caller")
			return
		}
		var whole struct {
			Page struct {
				Tasks []struct {
					ID    string `json:"id"`
					Title string `json:"title"`
				} `json:"tasks"`
				NextOffset int `json:"next_offset"`
			} `json:"structuredContent"`
		}
		result, err := l.bridge.Call(ctx, append(call, "limit=500", "offset="+strconv.Itoa(offset)))
		l.err = cmp.Or(err, json.Unmarshal([]byte(result.JSON), &whole))
		before := len(l.wanted)
		for _, task := range whole.Page.Tasks {
			l.titles[task.ID] = task.Title
			delete(l.wanted, task.ID)
		}
		offset = whole.Page.NextOffset
		if offset == 0 || len(l.wanted) == before {
			return
		}
	}
}
