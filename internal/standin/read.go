package standin

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	defaultPage = 50
	maxPage     = 500
)

type listRequest struct {
	Limit  *int   `json:"limit"`
	Offset int    `json:"offset"`
	Sort   string `json:"sort"`
	Order  string `json:"order"`
}

func (r listRequest) limit() int { return min(*cmp.Or(r.Limit, new(defaultPage)), maxPage) }

func (a *Army) list(r listRequest) answer {
	reply, _ := a.forward(SubjectList, func() answer {
		page := a.page(r)
		reply := withTasks(page, fmt.Sprintf(`,"total_count":%d,"limit":%d,"offset":%d`, len(a.tasks.listed), r.limit(), r.Offset))
		reply.wait = a.conditions.pageLatency(len(a.tasks.listed), len(page), len(reply.body))
		return reply
	})
	return reply
}

// page is the task bot's work for a list request.
func (a *Army) page(r listRequest) []*storedTask {
	a.tasks.loadIfEmptied()
	a.startSweep()
	tasks := a.tasks.listed
	if r.Sort != "created_at" {
		tasks = slices.Clone(tasks)
		rand.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	}
	var page []*storedTask
	for i := max(r.Offset, 0); i < len(tasks) && len(page) < r.limit(); i++ {
		if r.Order == "desc" {
			page = append(page, tasks[len(tasks)-1-i])
		} else {
			page = append(page, tasks[i])
		}
	}
	return page
}

type searchRequest struct {
	Query   string `json:"query"`
	Limit   *int   `json:"limit"`
	Offset  int    `json:"offset"`
	Filters struct {
		Status  *string  `json:"status"`
		Context *string  `json:"context"`
		Labels  []string `json:"labels"`
	} `json:"filters"`
}

func (r searchRequest) admits(task *storedTask) bool {
	f := r.Filters
	hasLabel := func(label string) bool { return slices.Contains(task.Labels, label) }
	statusFits := f.Status == nil || *f.Status == task.Status
	contextFits := f.Context == nil || *f.Context == task.Context
	labelsFit := f.Labels == nil || slices.ContainsFunc(f.Labels, hasLabel)
	return statusFits && contextFits && labelsFit
}

// search gives the first 50 hits in no useful order, whatever the limit and offset.
func (a *Army) search(r searchRequest) answer {
	if r.Query == "" {
		return invalid("query required")
	}
	query := strings.ToLower(r.Query)
	reply, answered := a.forward(SubjectSearch, func() answer {
		a.tasks.loadIfEmptied()
		hits := slices.DeleteFunc(slices.Clone(a.tasks.memory), func(t *storedTask) bool { return !r.admits(t) || !t.contains(query) })
		return withTasks(hits[:min(len(hits), defaultPage)],
			fmt.Sprintf(`,"total_count":%d,"limit":%d,"offset":0,"query":%s`, len(hits), defaultPage, encode(r.Query)))
	})
	if answered {
		return reply
	}
	degraded := a.searchTitles(query, listRequest{Limit: r.Limit, Offset: r.Offset})
	degraded.wait += reply.wait
	degraded.lost = max(degraded.lost, reply.lost)
	return degraded
}

// searchTitles is the responder's own search, for when the task bot's fails. It
// reads the titles on one list page, and ignores the filters.
func (a *Army) searchTitles(query string, r listRequest) answer {
	var page []*storedTask
	reply, answered := a.forward(SubjectList, func() answer {
		page = a.page(r)
		return withTasks(page, "")
	})
	if !answered {
		return reply
	}
	return withTasks(slices.DeleteFunc(page, func(t *storedTask) bool { return !strings.Contains(strings.ToLower(t.Title), query) }), "")
}

// withTasks joins tasks that are already encoded. The other members start with a comma.
func withTasks(tasks []*storedTask, otherMembers string) answer {
	data := []byte(`{"tasks":[`)
	for i, task := range tasks {
		if i > 0 {
			data = append(data, ',')
		}
		data = append(data, task.json()...)
	}
	return succeeded(append(data, "]"+otherMembers+"}"...))
}
