package standin

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
)

const columnWidth = 255

// A createRequest has no due_date, since the responder drops it.
type createRequest struct {
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Priority    string   `json:"priority"`
	Context     string   `json:"context"`
	Labels      []string `json:"labels"`
	// The task bot believes these, so a bridge that let them through would show here.
	TenantID string `json:"tenant_id"`
	UserID   string `json:"user_id"`
}

func (a *Army) create(r createRequest) answer {
	const code = "create_failed"
	if r.Title == "" {
		return invalid("title required")
	}
	return a.write(SubjectCreate, failed(code, ":not_leader"), func() answer {
		switch {
		case strings.TrimSpace(r.Title) == "":
			return failed(code, `{:validation_error, %{title: ["can't be blank"]}}`)
		case r.Priority != "" && !slices.Contains(priorities, r.Priority):
			return failed(code, `{:validation_error, %{priority: ["is invalid"]}}`)
		case utf8.RuneCountInString(r.Title) > columnWidth || utf8.RuneCountInString(r.Context) > columnWidth:
			// Real errors can echo a host name and the tenant, too.
			return failed(code, `{:database_unavailable, "value too long for type character varying(255) on db.internal for `+TenantID+`"}`)
		}
		task := Task{
			Title: r.Title, Description: r.Description, Priority: r.Priority, Context: r.Context, Labels: r.Labels,
			TenantID: r.TenantID, UserID: r.UserID,
		}
		stored := a.tasks.add(task)
		if a.conditions.StoresTwice {
			a.tasks.add(task)
		}
		return succeeded(fmt.Appendf(nil, `{"task_id":%q,"task":%s}`, stored.ID, stored.json()))
	})
}

type completeRequest struct {
	TaskID string `json:"task_id"`
}

// complete does not look at the status, so it completes a deleted task, or one task twice.
func (a *Army) complete(r completeRequest) answer {
	const code = "complete_failed"
	if r.TaskID == "" {
		return invalid("task_id required")
	}
	return a.write(SubjectComplete, failed(code, ":not_found"), func() answer {
		if id, err := uuid.Parse(r.TaskID); err != nil || id.String() != r.TaskID {
			return answer{} // the store raises, and nobody answers
		}
		task := a.tasks.byID[r.TaskID]
		if task == nil || !task.loaded || a.tasks.emptied {
			return failed(code, ":not_found")
		}
		a.tasks.setStatus(task, "completed")
		return succeeded([]byte("{}"))
	})
}

// write has the leader do the work. A standby's refusal, if there is one, arrives first.
func (a *Army) write(subject string, refusal answer, work func() answer) answer {
	reply, _ := a.forward(subject, func() answer {
		leader := work()
		if a.conditions.OldTaskBot && !leader.failed {
			a.tasks.emptied = true
		}
		if a.conditions.Standby == NoStandby {
			return leader
		}
		if a.conditions.Standby == StandbyBothAnswers {
			refusal.second = leader.body
		}
		return refusal
	})
	return reply
}
