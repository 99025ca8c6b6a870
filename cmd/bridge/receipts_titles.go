package main

import (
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
	client *check.Client
	wanted map[string]bool   // the ids that have no title yet
	titles map[string]string // by id
	calls  int
	err    error
}

// lookUpTitles returns the titles that it found, by task id, and why it stopped early.
func lookUpTitles(ctx context.Context, token config.Token, file *config.File, writes []listedWrite) (map[string]string, error) {
	l := titleLookup{wanted: map[string]bool{}, titles: map[string]string{}}
	for _, w := range writes {
		l.wanted[w.TaskID] = true
	}
	delete(l.wanted, "")
	l.client, l.err = setup.Target{Token: token, Timeout: 15 * time.Second}.Client(file)

	// Both lists start with the newest tasks, so a page of each usually has them all.
	l.read(ctx, "gtd_task_list", check.Arguments{})
	l.read(ctx, "gtd_task_search", check.Arguments{"query": {"*"}, "status": {"completed"}})
	for _, w := range slices.Backward(writes) {
		if l.wanted[w.TaskID] {
			l.read(ctx, "gtd_task_search", check.Arguments{"query": {w.TaskID}})
			delete(l.wanted, w.TaskID)
		}
	}
	return l.titles, l.err
}

// read takes one page of a tool's results after another, while each has a title that is wanted.
func (l *titleLookup) read(ctx context.Context, tool string, arguments check.Arguments) {
	arguments["limit"] = []string{"500"}
	for l.err == nil && len(l.wanted) > 0 {
		var page resultPage
		page, l.err = l.call(ctx, tool, arguments)
		before := len(l.wanted)
		for _, task := range page.Tasks {
			l.titles[task.ID] = task.Title
			delete(l.wanted, task.ID)
		}
		if page.NextOffset == 0 || len(l.wanted) == before {
			return
		}
		arguments["offset"] = []string{strconv.Itoa(page.NextOffset)}
	}
}

type resultPage struct {
	Tasks []struct {
		ID    string `json:"id"`
		Title string `json:"title"`
	} `json:"tasks"`
	NextOffset int `json:"next_offset"`
}

func (l *titleLookup) call(ctx context.Context, tool string, arguments check.Arguments) (resultPage, error) {
	var whole struct {
		Page resultPage `json:"structuredContent"`
	}
	l.calls++
	if l.calls > mostLookups {
		return whole.Page, errors.New("there are too many to look up at once. Narrow the list with --since or --caller")
	}
	result, err := l.client.Call(ctx, tool, arguments)
	if err != nil {
		return whole.Page, err
	}
	if result.IsError {
		return whole.Page, errors.New(result.Text)
	}
	err = json.Unmarshal([]byte(result.JSON), &whole)
	return whole.Page, err
}
