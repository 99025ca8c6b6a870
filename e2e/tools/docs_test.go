package tools_test

import (
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	backups  = `{"query":"how is a backup restored"}`
	accepted = `{"job_id":"job-123","status":"accepted"}`
)

func finishedJob(result string) standin.Interceptor {
	return standin.Replace(`{"ok":true,"status":"completed","result":` + result + `}`)
}

func TestAnyReadFollowsAJob(t *testing.T) {
	t.Parallel()
	const (
		passages = `[{"heading":"Restores","content":"Stop the writer."}]`
		tasks    = `{"tasks":[{"id":"` + taskID + `","title":"Oil the gate"}],"total_count":1}`
	)
	rig := testbed.StartRig(t, testbed.Options{})
	for _, subject := range []string{standin.SubjectDocs, standin.SubjectList, standin.SubjectSearch, standin.SubjectRoll} {
		rig.Army.Intercept(subject, standin.Replace(accepted))
	}
	for _, row := range []struct{ tool, arguments, result, outcome, says string }{
		{docs, backups, `{"ok":true,"count":1,"results":` + passages + `}`, "ok", "Stop the writer."},
		{docs, backups, `{"results":` + passages + `}`, "ok", "Stop the writer."},
		{docs, backups, `{"ok":true,"data":{"results":` + passages + `}}`, "ok", "Stop the writer."},
		{docs, backups, `{"ok":true,"data":` + passages + `}`, "ok", "Stop the writer."},
		{docs, backups, passages, "ok", "Stop the writer."},
		{docs, backups, `{"ok":false,"error":":timeout"}`, "rejected", "job failed"},
		{docs, backups, `{}`, "bad_reply", "list of results"},
		{docs, backups, `null`, "bad_reply", ""},
		{list, `{}`, tasks, "ok", "Oil the gate"},
		{search, findGate, `{"ok":true,"data":` + tasks + `}`, "ok", "Oil the gate"},
		{"random_roll", `{"notation":"d6"}`, `{"total":4}`, "ok", "4"},
	} {
		rig.Army.Intercept(standin.SubjectJobStatus, finishedJob(row.result))
		rig.Call(row.tool, row.arguments).Want(t, row.outcome, row.says)
	}
}

func TestASlowQueryOfTheDocumentsIsPickedUpByTheSameQuery(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"brief": "tools: all, timeout: 300ms"}})
	rig.Army.Intercept(standin.SubjectJobStatus, standin.Replace(`{"status":"pending"}`))
	brief := rig.As("brief")
	for range 2 {
		testbed.Eventually(t, "the job is still working", func() bool { return brief.Call(docs, backups).Outcome() == "still_working" })
	}
	rig.Army.Intercept(standin.SubjectJobStatus, nil)
	testbed.Eventually(t, "the passages come", func() bool { return strings.Contains(brief.Call(docs, backups).Text, "Stop the writer first") })
	wantHandled(t, rig, standin.SubjectDocs, 1)
}

func TestAPassageThatBotArmyCutIsMarked(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	for length, marked := range map[int]bool{499: false, 500: true} {
		rig.Army.Intercept(standin.SubjectDocs, standin.Replace(`{"ok":true,"results":[{"content":"`+strings.Repeat("é", length)+`"}]}`))
		if text := rig.Call(docs, backups).Want(t, "ok").Text; strings.HasSuffix(text, "[cut]") != marked {
			t.Errorf("%d characters give %q", length, text)
		}
	}
}

func TestAJobsPassagesNeedNoEnvelopeOfTheirOwn(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	rig.pollsGet(`{"ok":true,"status":"completed","result":{"data":[{"title":"Restores","content":"Stop."}]}}`)
	rig.caller().callUsual(docs).Want(t, "ok", "Restores")
}
