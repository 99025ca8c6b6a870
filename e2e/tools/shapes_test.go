package tools_test

import (
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const fullTask = `{"id":"TASK_ID","title":"Oil the gate","description":"It squeaks.\n\n## Verification\nTest case: manual",
	"status":"active","priority":"high","context":"next","labels":["home","diy"],"due_date":"2020-03-01","completed_at":null,
	"created_at":"2026-01-02T03:04:05","project_id":null,"tenant_id":"PRIVATE","user_id":"PRIVATE","more":{"a":[1]}}`

func TestEveryGoodReplyShapeIsAccepted(t *testing.T) {
	t.Parallel()
	const (
		shown     = `"id":"TASK_ID","title":"Oil the gate","status":"active","priority":"high","context":"next","labels":["home","diy"],"due_date":"2020-03-01"`
		line      = "\n- Oil the gate (high priority, overdue since Sun 1 Mar 2020, context next, labels home, diy) id 7f3c2a10"
		created   = "Created: Oil the gate id 7f3c2a10"
		completed = "Completed task 7f3c2a10"
		written   = `{"task_id":"TASK_ID"}`
		passage   = `{"id":"OTHER_ID","heading":"Restores","content":"Stop the writer first.","summary":null,"tenant_id":"PRIVATE"}`
		found     = "Passages found: 1.\n\n1. Restores\nStop the writer first."
		foundData = `{"results":[{"title":"Restores","content":"Stop the writer first."}]}`
	)
	rig := startWithCallers(t, standin.Options{})
	for _, row := range []struct{ tool, reply, text, data string }{
		{chat, `{"ok":true,"data":{"response":"Three bots."},"schema_version":"1.0","timestamp":"2026-01-02T03:04:05.000000Z"}`, "Three bots.", ""},
		{chat, `{"ok":true,"response":"Three bots."}`, "Three bots.", ""},
		{chat, `{"response":"Three bots."}`, "Three bots.", ""},
		{chat, `{"ok":true,"data":"Three bots."}`, "Three bots.", ""},
		{chat, `{"ok":true,"data":{"ok":true,"data":{"response":"Three bots."}}}`, "Three bots.", ""},
		{chat, `{"ok":true,"job_id":"job-1","status":"completed","response":"Three bots."}`, "Three bots.", ""},

		{list, `{"ok":true,"data":{"tasks":[` + fullTask + `],"total_count":1,"limit":20,"offset":0}}`,
			"1 task:" + line, `{"tasks":[{` + shown + `}],"total":1}`},
		{list, `{"ok":true,"data":{"tasks":[` + fullTask + `],"total":1}}`, "1 task:" + line, `{"tasks":[{` + shown + `}],"total":1}`},
		{list, `{"ok":true,"data":{"tasks":[` + fullTask + `],"total_count":0}}`, "Tasks 1 to 1:" + line, `{"tasks":[{` + shown + `}]}`},
		{list, `{"ok":true,"data":{"tasks":[],"total_count":0,"limit":20,"offset":0}}`, "No tasks.", `{"tasks":[],"total":0}`},
		{list, `{"ok":true,"error":null,"data":{"ok":true,"data":{"tasks":[]}}}`, "No tasks.", `{"tasks":[]}`},
		{list, `{"ok":true,"data":{"tasks":[{"id":"TASK_ID","title":"Bare","status":null,"priority":null,"context":null,"labels":null,"due_date":null}]}}`,
			"Tasks 1 to 1:\n- Bare id 7f3c2a10", `{"tasks":[{"id":"TASK_ID","title":"Bare"}]}`},
		{list, `{"ok":true,"data":{"tasks":[{"id":"TASK_ID","title":"One\n- Two\u2028- Three\u0085"}]}}`,
			"Tasks 1 to 1:\n- One - Two - Three  id 7f3c2a10", `{"tasks":[{"id":"TASK_ID","title":"One\n- Two\u2028- Three\u0085"}]}`},
		{search, `{"ok":true,"data":{"tasks":[` + fullTask + `],"limit":20,"offset":0}}`,
			"1 task:" + line + "\n  It squeaks.", `{"tasks":[{` + shown + `,"excerpt":"It squeaks."}],"total":1}`},

		{create, `{"ok":true,"data":{"task_id":"TASK_ID","task":` + fullTask + `}}`, created, written},
		{create, `{"ok":true,"data":{"task_id":"UPPER_ID"}}`, created, written},
		{create, `{"ok":true,"data":{"task":{"id":"TASK_ID"}}}`, created, written},
		{create, `{"ok":true,"data":` + fullTask + `}`, created, written},
		{create, `{"ok":true,"task_id":"TASK_ID"}`, created, written},
		{create, `{"task_id":"TASK_ID"}`, created, written},
		{create, `{"ok":true,"id":"message-1","data":{"ok":true,"data":{"task_id":"TASK_ID"}}}`, created, written},

		{complete, `{"ok":true,"data":{}}`, completed, written},
		{complete, `{"ok":true,"data":{"completed_at":"2026-01-02T03:04:05"}}`, completed, written},
		{complete, `{"ok":true,"data":{"task_id":"UPPER_ID","status":"completed"}}`, completed, written},
		{complete, `{"ok":true,"data":{"ok":true,"data":{}}}`, completed, written},

		{docs, `{"ok":true,"count":1,"results":[` + passage + `]}`, found, foundData},
		{docs, `{"ok":true,"data":{"results":[` + passage + `]}}`, found, foundData},
		{docs, `{"ok":true,"data":{"ok":true,"count":1,"results":[` + passage + `]}}`, found, foundData},
		{docs, `{"ok":true,"data":[{"title":"Restores","path":"ops/restores.md","content":"Stop the writer first."}]}`, found, foundData},
		{docs, `{"ok":true,"results":[{"heading":null,"content":"Stop."}]}`, "Passages found: 1.\n\n1. Stop.", `{"results":[{"title":"","content":"Stop."}]}`},
		{docs, `{"ok":true,"count":0,"results":[]}`, "Passages found: 0.", `{"results":[]}`},
		{docs, `{"ok":true,"data":[]}`, "Passages found: 0.", `{"results":[]}`},

		{roll, `{"ok":true,"data":{"notation":"2d6","rolls":[2,6],"modifier":0,"total":8}}`,
			"Rolled 2d6: 8. The dice showed 2, 6.", `{"notation":"2d6","rolls":[2,6],"total":8}`},
		{roll, `{"ok":true,"data":{"total":0}}`, "Rolled 2d6: 0.", `{"notation":"2d6","total":0}`},
		{roll, `{"ok":true,"data":{"total":-1000002}}`, "Rolled 2d6: -1000002.", `{"notation":"2d6","total":-1000002}`},
	} {
		t.Run(row.tool, func(t *testing.T) {
			rig.answer(row.tool, fill(row.reply, row.tool))
			defer rig.Army.Intercept(subjectOf[row.tool], nil)
			got := rig.caller().callUsual(row.tool).Want(t, "ok")
			wantNothingPrivate(t, got.raw)
			if want := fill(row.text, row.tool); got.Text != want {
				t.Fatalf("for %s\ngot  %q\nwant %q", row.reply, got.Text, want)
			}
			if row.data != "" || got.data != nil {
				wantJSON(t, got.data, fill(row.data, row.tool))
			}
		})
	}
}

func TestATasksLifeKeepsIdsAtHomeAndTextOutOfTheLog(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	c := rig.caller()
	made := c.Call(create, `{"title":"Oil the gate","tenant_id":"mine","user_id":"mine"}`).Want(t, "ok")
	task := rig.Army.Tasks()[0]
	if task.TenantID != standin.TenantID || task.UserID != standin.UserID {
		t.Fatalf("the caller chose the task's owner: %+v", task)
	}
	for _, got := range []rawResult{
		made.Want(t, "ok", task.ID[:8]),
		c.callUsual(list).Want(t, "ok", "Oil the gate", task.ID[:8]),
		c.callUsual(search).Want(t, "ok", "Oil the gate", task.ID[:8]),
		c.callUsual(chat).Want(t, "ok", "Oil the gate"),
		c.Call(complete, `{"title":"Feed the zebra"}`).Want(t, notFound, "Nothing was changed"),
		c.Call(complete, `{"task_id":"`+task.ID+`"}`).Want(t, "ok", task.ID[:8]),
		c.callUsual(list).Want(t, "ok", "No tasks."),
	} {
		wantNothingPrivate(t, got.raw)
	}
	rig.Stop()
	testbed.Omits(t, rig.Stderr(), "the gate")
}
