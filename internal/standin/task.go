package standin

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// Every task carries these ids, which must never reach a vendor.
const (
	TenantID = "7e7a7e7a-0000-4000-8000-000000000001"
	UserID   = "05e205e2-0000-4000-8000-000000000002"
)

const (
	zoneless   = "2006-01-02T15:04:05"
	activeTime = 7 * 24 * time.Hour
)

// priorities are in rising order.
var priorities = []string{"low", "normal", "high", "urgent"}

// A Task has the fields of Bot Army's own. An empty one is sent as null.
type Task struct {
	ID             string         `json:"id"`
	Title          string         `json:"title"`
	Description    string         `json:"description"`
	Status         string         `json:"status"`
	Priority       string         `json:"priority"`
	Context        string         `json:"context"`
	Labels         []string       `json:"labels"`
	DueDate        string         `json:"due_date"`
	CompletedAt    string         `json:"completed_at"`
	CreatedAt      string         `json:"created_at"`
	UpdatedAt      string         `json:"updated_at"`
	ProjectID      string         `json:"project_id"`
	GoalID         string         `json:"goal_id"`
	ParentTaskID   string         `json:"parent_task_id"`
	Source         string         `json:"source"`
	SourceMetadata jsontext.Value `json:"source_metadata"`
	Result         jsontext.Value `json:"result"`
	Verification   jsontext.Value `json:"verification"`
	TenantID       string         `json:"tenant_id"`
	UserID         string         `json:"user_id"`
}

var emptyAsNull = json.WithMarshalers(json.MarshalToFunc(func(e *jsontext.Encoder, s string) error {
	if s == "" {
		return e.WriteToken(jsontext.Null)
	}
	return e.WriteToken(jsontext.String(s))
}))

// Expired returns the task as one that is just past its active_until, which the next sweep moves.
func (t Task) Expired() Task {
	t.SourceMetadata = fmt.Appendf(nil, `{"active_until":%q}`, microseconds(time.Now().Add(-time.Minute)))
	return t
}

// JSON returns the task as Bot Army sends it, with the defaults of a task made now.
func (t Task) JSON() []byte { return newStoredTask(t, time.Now()).json() }

// A storedTask is a row in the task bot's database.
type storedTask struct {
	Task
	sequence    int
	rank        uint32    // its place in the task bot's memory, which is a hash map
	activeUntil time.Time // zero for a task that does not move to the inbox
	reopened    int       // by a sweep
	loaded      bool      // in memory
	// Both are made on first use, and dropped by changed.
	encoded    []byte
	searchable string
}

// newStoredTask fills in the defaults. created counts only if the task has no time of its own.
func newStoredTask(task Task, created time.Time) *storedTask {
	if task.ID == "" {
		task.ID = uuid.NewString()
	}
	task.Status = cmp.Or(task.Status, "active")
	task.Priority = cmp.Or(task.Priority, "normal")
	task.Source = cmp.Or(task.Source, "user")
	task.CreatedAt = cmp.Or(task.CreatedAt, created.UTC().Format(zoneless))
	task.UpdatedAt = cmp.Or(task.UpdatedAt, task.CreatedAt)
	task.TenantID = cmp.Or(task.TenantID, TenantID)
	task.UserID = cmp.Or(task.UserID, UserID)

	t := &storedTask{Task: task, rank: crc32.ChecksumIEEE([]byte(task.ID))}
	if created, known := t.created(); known && task.Status == "active" && task.SourceMetadata == nil {
		t.setActiveUntil(created.Add(activeTime))
	} else if task.SourceMetadata != nil {
		var metadata struct {
			ActiveUntil time.Time `json:"active_until"`
		}
		_ = json.Unmarshal(task.SourceMetadata, &metadata) // the task bot never moves a task without a valid time
		t.activeUntil = metadata.ActiveUntil
	}
	return t
}

func (t *storedTask) created() (time.Time, bool) {
	created, err := time.Parse(zoneless, strings.TrimSuffix(t.CreatedAt, "Z"))
	return created, err == nil
}

func (t *storedTask) setActiveUntil(until time.Time) {
	t.activeUntil = until
	t.SourceMetadata = fmt.Appendf(nil, `{"active_until":%q}`, microseconds(until))
}

// changed drops what was cached.
func (t *storedTask) changed() {
	t.encoded = nil
	t.searchable = ""
}

func (t *storedTask) json() []byte {
	if t.encoded == nil {
		t.encoded = encode(&t.Task, emptyAsNull)
	}
	return t.encoded
}

// contains is the task bot's whole search. It does not read labels.
func (t *storedTask) contains(lowerCase string) bool {
	if t.searchable == "" {
		t.searchable = strings.ToLower(strings.Join([]string{
			t.Title, t.Description, t.Context, t.Source, t.ID, t.ParentTaskID, t.ProjectID, t.GoalID, string(t.SourceMetadata),
		}, "\x00"))
	}
	return lowerCase == "*" || strings.Contains(t.searchable, lowerCase)
}

func (t *storedTask) inLists() bool {
	return t.loaded && t.Status != "completed" && t.Status != "deleted"
}

func (t *storedTask) noteMove(now time.Time) {
	const reason = "active_until expired; moved to inbox for re-prioritization."
	if !strings.Contains(t.Description, reason) {
		t.Description = strings.TrimSpace(t.Description + "\n\n[PUSHED_TO_BACKLOG " + microseconds(now) + "] " + reason)
	}
	t.activeUntil = time.Time{}
	t.SourceMetadata = jsontext.Value("{}")
}

func (t *storedTask) age(d time.Duration) {
	if created, known := t.created(); known {
		t.CreatedAt = created.Add(-d).Format(zoneless)
	}
	if !t.activeUntil.IsZero() {
		t.setActiveUntil(t.activeUntil.Add(-d))
	}
	t.changed()
}
