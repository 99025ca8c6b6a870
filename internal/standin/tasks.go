package standin

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
)

// Every task carries these ids, which must never reach a vendor.
const (
	TenantID = "7e7a7e7a-0000-4000-8000-000000000001"
	UserID   = "05e205e2-0000-4000-8000-000000000002"
)

const (
	statusCompleted = "completed"
	columnWidth     = 255
	maxPage         = 500
)

// A Task has the fields of Bot Army's own.
type Task struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Status      string   `json:"status"`
	Priority    string   `json:"priority"`
	Context     string   `json:"context"`
	Labels      []string `json:"labels"`
	DueDate     string   `json:"due_date"`
	CompletedAt string   `json:"completed_at"`
	CreatedAt   string   `json:"created_at"`
	UpdatedAt   string   `json:"updated_at"`
	ProjectID   string   `json:"project_id"`
	GoalID      string   `json:"goal_id"`
	TenantID    string   `json:"tenant_id"`
	UserID      string   `json:"user_id"`
}

// priorities are in rising order.
var priorities = []string{"low", "normal", "high", "urgent"}

type storedTask struct {
	Task
	searchable string
}

// Bot Army sends null for a field that has no value.
var emptyAsNull = json.WithMarshalers(json.MarshalFunc(func(s string) ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return json.Marshal(s)
}))

func (t *storedTask) MarshalJSON() ([]byte, error) { return json.Marshal(&t.Task, emptyAsNull) }

type taskStore struct {
	all  []*storedTask // oldest first
	open []*storedTask // those not completed
	byID map[string]*storedTask
}

func newTaskStore(seed []Task) *taskStore {
	s := &taskStore{byID: map[string]*storedTask{}}
	for _, task := range seed {
		s.add(task)
	}
	return s
}

// zonelessNow is a timestamp as Bot Army stores it.
func zonelessNow() string { return time.Now().UTC().Format("2006-01-02T15:04:05") }

func (s *taskStore) add(task Task) *storedTask {
	task.ID = cmp.Or(task.ID, uuid.NewString())
	task.Status = cmp.Or(task.Status, "active")
	task.Priority = cmp.Or(task.Priority, "normal")
	task.CreatedAt = cmp.Or(task.CreatedAt, zonelessNow())
	task.UpdatedAt = cmp.Or(task.UpdatedAt, task.CreatedAt)
	task.TenantID = cmp.Or(task.TenantID, TenantID)
	task.UserID = cmp.Or(task.UserID, UserID)

	stored := &storedTask{Task: task, searchable: strings.ToLower(task.Title + "\x00" + task.Description)}
	s.all = append(s.all, stored)
	s.byID[task.ID] = stored
	if task.Status != statusCompleted {
		s.open = append(s.open, stored)
	}
	return stored
}

func (s *taskStore) snapshot() []Task {
	tasks := make([]Task, len(s.all))
	for i, stored := range s.all {
		tasks[i] = stored.Task
	}
	return tasks
}

type createRequest struct {
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Priority    string   `json:"priority"`
	Context     string   `json:"context"`
	Labels      []string `json:"labels"`
	// Bot Army believes these, so a bridge that let them through would show here.
	TenantID string `json:"tenant_id"`
	UserID   string `json:"user_id"`
}

func (s *taskStore) create(r createRequest) any {
	switch {
	case strings.TrimSpace(r.Title) == "":
		return invalid("title is required")
	case r.Priority != "" && !slices.Contains(priorities, r.Priority):
		return invalid("priority is invalid")
	case utf8.RuneCountInString(r.Title) > columnWidth || utf8.RuneCountInString(r.Context) > columnWidth:
		return failed("create_failed", "%Postgrex.Error{postgres: %{code: :string_data_right_truncation}}")
	}
	task := s.add(Task{
		Title: r.Title, Description: r.Description, Priority: r.Priority, Context: r.Context, Labels: r.Labels,
		TenantID: r.TenantID, UserID: r.UserID,
	})
	return succeeded(struct {
		TaskID string      `json:"task_id"`
		Task   *storedTask `json:"task"`
	}{task.ID, task})
}

type completeRequest struct {
	TaskID string `json:"task_id"`
}

func (s *taskStore) complete(r completeRequest) any {
	if r.TaskID == "" {
		return invalid("task_id is required")
	}
	task, found := s.byID[r.TaskID]
	if !found {
		return failed("complete_failed", ":not_found")
	}
	if i := slices.Index(s.open, task); i >= 0 {
		s.open = slices.Delete(s.open, i, i+1)
	}
	task.Status, task.CompletedAt = statusCompleted, zonelessNow()
	task.UpdatedAt = task.CompletedAt
	return succeeded(struct{}{})
}

type listRequest struct {
	Limit  int    `json:"limit"`
	Offset int    `json:"offset"`
	Order  string `json:"order"`
}

func (s *taskStore) list(r listRequest) any { return page(s.open, r.Limit, r.Offset, r.Order != "asc") }

type searchRequest struct {
	Query   string `json:"query"`
	Limit   int    `json:"limit"`
	Offset  int    `json:"offset"`
	Filters struct {
		Status  string `json:"status"`
		Context string `json:"context"`
	} `json:"filters"`
}

func (s *taskStore) search(r searchRequest) any {
	if r.Query == "" {
		return invalid("query is required")
	}
	query := strings.ToLower(r.Query)
	var found []*storedTask
	for _, task := range s.open {
		if (query == "*" || strings.Contains(task.searchable, query)) &&
			(r.Filters.Status == "" || r.Filters.Status == task.Status) &&
			(r.Filters.Context == "" || r.Filters.Context == task.Context) {
			found = append(found, task)
		}
	}
	return page(found, r.Limit, r.Offset, true)
}

func page(tasks []*storedTask, limit, offset int, newestFirst bool) any {
	if limit < 0 || limit > maxPage || offset < 0 {
		return invalid("limit or offset is out of range")
	}
	limit = cmp.Or(limit, 20)
	var shown []*storedTask
	for i := offset; i < len(tasks) && len(shown) < limit; i++ {
		if newestFirst {
			shown = append(shown, tasks[len(tasks)-1-i])
		} else {
			shown = append(shown, tasks[i])
		}
	}
	return succeeded(struct {
		Tasks      []*storedTask `json:"tasks"`
		TotalCount int           `json:"total_count"`
		Limit      int           `json:"limit"`
		Offset     int           `json:"offset"`
	}{shown, len(tasks), limit, offset})
}
