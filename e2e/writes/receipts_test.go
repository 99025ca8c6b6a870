package writes

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func (s *site) verifyReceipts(args ...string) string {
	s.t.Helper()
	out := testbed.Run(s.t, testbed.Env{"STATE_DIR": s.Env["STATE_DIR"]}, append([]string{"receipts", "verify"}, args...)...)
	if out.Code != 0 {
		s.t.Fatalf("receipts verify: %+v", out)
	}
	return out.Stdout
}

// journal returns the newest file of receipts and its text.
func (s *site) journal() (path, text string) {
	s.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(s.Env["STATE_DIR"], "receipts-*.jsonl"))
	path = slices.Max(paths)
	content, err := os.ReadFile(path)
	if err != nil {
		s.t.Fatal(err)
	}
	return path, string(content)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantFailure(t *testing.T, out testbed.Output, parts ...string) {
	t.Helper()
	if out.Code != 1 {
		t.Fatalf("want exit code 1: %+v", out)
	}
	wantText(t, out.Stderr, parts...)
}

func TestReceiptsVerifyOffline(t *testing.T) {
	s := start(t, nil)
	id := s.call(create, milk, "ok").Data.TaskID
	s.call(create, milk, "ok")
	s.call(create, eggs, "ok")
	report := s.verifyReceipts()
	wantText(t, report, "records 1 to 4")
	_, head, _ := strings.Cut(report, "head: ")
	s.Stop()

	path, text := s.journal()
	wantText(t, text, `"caller":"default"`, `"tool":"gtd_task_create"`, id, s.Log("call", "tool", create)[0]["correlation_id"])
	if strings.Contains(text, "milk") || strings.Contains(text, testbed.Token) {
		t.Errorf("the journal holds a title or a token:\n%s", text)
	}

	// An auditor has only a copy of the records, and the public key from elsewhere.
	dir := t.TempDir()
	audit := func(text string, args ...string) testbed.Output {
		write(t, filepath.Join(dir, filepath.Base(path)), text)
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
	wantText(t, audit(lines[2]+lines[3], key, "--partial").Stdout, "records 3 to 4")
}

func TestATornReceiptLosesNothingElse(t *testing.T) {
	s := start(t, nil)
	first := s.call(create, milk, "ok")
	s.Kill()
	path, text := s.journal()
	write(t, path, text+`{"v":1,"seq":3,"ti`)
	wantText(t, s.verifyReceipts(), "records 1 to 2", "unfinished")

	s.restart()
	s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
	s.call(create, eggs, "ok")
	wantText(t, s.verifyReceipts(), "records 1 to 4")
}

func TestAFolderThatCannotBeUsedStopsStartUp(t *testing.T) {
	s := start(t, nil)
	wantFailure(t, testbed.Run(t, s.Env, "serve"), "in use by another bridge", "STATE_DIR")

	// A path below a file is unwritable even for root.
	s.Env["STATE_DIR"] = filepath.Join(s.Env["STATE_DIR"], "receipts.pub", "state")
	wantFailure(t, testbed.Run(t, s.Env, "serve"), "cannot be written", "STATE_DIR")
	s.call(create, milk, "ok")
}
