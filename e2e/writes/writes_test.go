// Package writes tests that a write happens once, against the built bridge.
package writes

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	create   = "gtd_task_create"
	complete = "gtd_task_complete"
	milk     = `{"title":"Buy milk"}`
	eggs     = `{"title":"Buy eggs"}`

	// shortWindow is for tests that wait it out. Nothing in them has to happen within it.
	shortWindow = 2 * time.Second
)

func byID(id string) string { return fmt.Sprintf(`{"task_id":%q}`, id) }

// start also marks the test as parallel.
func start(t *testing.T, env testbed.Env) *testbed.Rig {
	t.Parallel()
	return testbed.StartRig(t, testbed.Options{Env: env})
}

// send makes a call over SSE, and returns once Bot Army has done its work.
func send(s *testbed.Rig, tool, arguments, subject string) *testbed.Stream {
	s.T.Helper()
	handled := s.Army.Handled(subject)
	stream := s.Client(testbed.Token).Connect()
	stream.Send(testbed.CallRequest(7, tool, arguments))
	s.AwaitHandled(subject, handled+1)
	return stream
}

func wantRepeat(s *testbed.Rig, result testbed.Result, taskID string) {
	s.T.Helper()
	if result.IsError || !result.Data.Repeat || result.Data.TaskID != taskID || !strings.Contains(result.Text, "repeat") {
		s.T.Fatalf("got %+v, want a repeat of task %s", result, taskID)
	}
}

// hideTasks makes every search find nothing, until the function is called.
func hideTasks(s *testbed.Rig) (show func()) {
	s.Army.Intercept(standin.SubjectSearch, standin.Replace(`{"ok":true,"data":{"tasks":[],"total_count":0,"limit":50,"offset":0,"query":"q"}}`))
	return func() { s.Army.Intercept(standin.SubjectSearch, nil) }
}

// lose makes a write whose reply is garbled, and whose task no lookup finds until show is called.
func lose(s *testbed.Rig, tool, arguments, subject string) (show func()) {
	s.T.Helper()
	show = hideTasks(s)
	s.Army.Intercept(subject, standin.Replace("{"))
	s.Expect(tool, arguments, "outcome_unknown")
	s.Army.Intercept(subject, nil)
	return show
}

func stateFile(s *testbed.Rig, name string) string { return filepath.Join(s.Env["STATE_DIR"], name) }

// runReceipts runs a receipts command that must succeed, and returns its output.
func runReceipts(s *testbed.Rig, args ...string) string {
	s.T.Helper()
	out := testbed.Run(s.T, testbed.Env{"STATE_DIR": s.Env["STATE_DIR"]}, append([]string{"receipts"}, args...)...)
	if out.Code != 0 {
		s.T.Fatalf("receipts %q: %+v", args, out)
	}
	return out.Stdout
}

// newestJournal returns the newest file of receipts and its text.
func newestJournal(s *testbed.Rig) (path, text string) {
	path = slices.Max(testbed.Must(filepath.Glob(stateFile(s, "receipts-*.jsonl"))))
	return path, string(testbed.Must(os.ReadFile(path)))
}

func wantFailure(t *testing.T, out testbed.Output, parts ...string) {
	t.Helper()
	if out.Code != 1 {
		t.Fatalf("want exit code 1: %+v", out)
	}
	testbed.Contains(t, out.Stderr, parts...)
}
