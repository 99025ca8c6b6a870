package writes

import (
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestReceiptsVerifyOffline(t *testing.T) {
	s := start(t, nil)
	id := s.Expect(create, milk, "ok").Data.TaskID
	s.Expect(create, milk, "ok")
	s.Expect(create, eggs, "ok")
	report := runReceipts(s, "verify")
	testbed.Contains(t, report, "records 1 to 4")
	_, head, _ := strings.Cut(report, "head: ")
	s.Stop()

	path, text := newestJournal(s)
	testbed.Contains(t, text, `"caller":"default"`, `"tool":"gtd_task_create"`, id, s.AwaitLog("call", "tool", create)["correlation_id"])
	if strings.Contains(text, "milk") || strings.Contains(text, testbed.Token) {
		t.Errorf("the journal holds a title or a token:\n%s", text)
	}

	// An auditor has only a copy of the records, and the public key from elsewhere.
	dir := t.TempDir()
	audit := func(text string, args ...string) testbed.Output {
		testbed.WriteFile(t, filepath.Join(dir, filepath.Base(path)), text)
		return testbed.Run(t, nil, append([]string{"receipts", "verify", dir}, args...)...)
	}
	key := "--key=" + filepath.Join(s.Env["STATE_DIR"], "receipts.pub")
	if out := audit(text, key, "--head", strings.ToUpper(head)); out.Code != 0 || out.Stdout != report {
		t.Errorf("%+v", out)
	}
	lines := strings.SplitAfter(text, "\n")
	wantFailure(t, audit(text), "receipts.pub", "--key")
	wantFailure(t, audit(text, strings.Replace(key, ".pub", ".key", 1)), "PublicKey")
	wantFailure(t, audit(text, key, "--head", "abc"), "64 hexadecimal digits")
	wantFailure(t, audit(strings.Replace(text, id, strings.Repeat("0", len(id)), 1), key), "line 2", "signature")
	wantFailure(t, audit(lines[0]+lines[1], key, "--head", head), "cut short")
	wantFailure(t, audit(lines[2]+lines[3], key), "begins at record 3", "--partial")
	testbed.Contains(t, audit(lines[2]+lines[3], key, "--partial").Stdout, "records 3 to 4")
}

func TestReceiptsListShowsEachWriteWithItsSettledOutcome(t *testing.T) {
	t.Parallel()
	s := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"hall": "tools: all"}})
	halls := s.As("hall").Call(create, milk).Want(t, "ok").Data.TaskID
	s.Army.Set(standin.Conditions{TaskBotDown: true})
	s.Expect(create, milk, "unavailable")
	s.Army.Set(standin.Conditions{})
	show := lose(s, create, eggs, standin.SubjectCreate)
	ref := s.AwaitLog("call", "outcome", "outcome_unknown")["correlation_id"]

	wantLines := func(n int, args []string, parts ...string) {
		t.Helper()
		out := runReceipts(s, append([]string{"list"}, args...)...)
		testbed.Contains(t, out, parts...)
		if strings.Count(out, "\n") != n {
			t.Errorf("%q: want %d lines:\n%s", args, n, out)
		}
	}
	wantLines(3, []string{"--since", "7d"}, halls, "not_done (unavailable)", "unknown")
	wantLines(1, []string{"--caller", "hall"}, halls)
	wantLines(1, []string{"--unknown"}, ref)
	wantLines(0, []string{"--since", "1ns"})

	show()
	id := s.Expect(create, eggs, "ok").Data.TaskID
	wantLines(0, []string{"--unknown"})
	wantLines(2, []string{"--json", "--caller", "default"}, `"outcome":"done","task_id":"`+id+`","correlation_id":"`+ref+`","settled":`)
	wantFailure(t, testbed.Run(t, nil, "receipts", "list", stateFile(s, ""), "--since", "7"), "--since", "7d")
	wantFailure(t, testbed.Run(t, nil, "receipts", "list", stateFile(s, "absent")), "no such file")
}
