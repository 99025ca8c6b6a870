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

const (
	create   = "gtd_task_create"
	complete = "gtd_task_complete"
	milk     = `{"title":"Buy milk"}`
	eggs     = `{"title":"Buy eggs"}`

	// shortWindow is for tests that wait it out. Nothing in them has to happen within it.
	shortWindow = 2 * time.Second
)

func byID(id string) string { return fmt.Sprintf(`{"task_id":%q}`, id) }

type site struct{ *testbed.Rig }

func start(t *testing.T, env testbed.Env) site {
	t.Parallel()
	return site{testbed.StartRig(t, testbed.Options{Env: env})}
}

// restart kills the bridge, if it still runs, and starts another.
func (s site) restart() {
	s.T.Helper()
	s.Restart()
	s.AwaitReady()
}

// call makes a call over /mcp that must end in this outcome.
func (s site) call(tool, arguments, outcome string, phrases ...string) testbed.Result {
	s.T.Helper()
	return s.Call(tool, arguments).Want(s.T, outcome, phrases...)
}

// send makes a call over SSE, and returns once Bot Army has done its work.
func (s site) send(tool, arguments, subject string) *testbed.Stream {
	s.T.Helper()
	handled := s.Army.Handled(subject)
	stream := s.Client(testbed.Token).Connect()
	stream.Send(testbed.CallRequest(7, tool, arguments))
	s.AwaitHandled(subject, handled+1)
	return stream
}

func (s site) wantRepeat(result testbed.Result, taskID string) {
	s.T.Helper()
	if result.IsError || !result.Data.Repeat || result.Data.TaskID != taskID || !strings.Contains(result.Text, "repeat") {
		s.T.Fatalf("got %+v, want a repeat of task %s", result, taskID)
	}
}

func (s site) wantTasks(n int) []standin.Task {
	s.T.Helper()
	tasks := s.Army.Tasks()
	if len(tasks) != n {
		s.T.Fatalf("Bot Army has %d tasks, want %d", len(tasks), n)
	}
	return tasks
}

// hideTasks makes every search find nothing, until the function is called.
func (s site) hideTasks() (show func()) {
	s.Army.Intercept(standin.SubjectSearch, standin.Replace(`{"ok":true,"data":{"tasks":[],"total_count":0,"limit":50,"offset":0,"query":"q"}}`))
	return func() { s.Army.Intercept(standin.SubjectSearch, nil) }
}

// lose makes a write whose reply is garbled, and whose task no look finds until show is called.
func (s site) lose(tool, arguments, subject string) (show func()) {
	s.T.Helper()
	show = s.hideTasks()
	s.Army.Intercept(subject, standin.Replace("{"))
	s.call(tool, arguments, "outcome_unknown")
	s.Army.Intercept(subject, nil)
	return show
}

func (s site) state(name string) string { return filepath.Join(s.Env["STATE_DIR"], name) }

// receipts runs a receipts command that must succeed, and returns its output.
func (s site) receipts(args ...string) string {
	s.T.Helper()
	out := testbed.Run(s.T, testbed.Env{"STATE_DIR": s.Env["STATE_DIR"]}, append([]string{"receipts"}, args...)...)
	if out.Code != 0 {
		s.T.Fatalf("receipts %q: %+v", args, out)
	}
	return out.Stdout
}

// journal returns the newest file of receipts and its text.
func (s site) journal() (path, text string) {
	path = slices.Max(testbed.Must(filepath.Glob(s.state("receipts-*.jsonl"))))
	return path, string(testbed.Must(os.ReadFile(path)))
}

func write(t testing.TB, path, text string) {
	t.Helper()
	testbed.Check(t, os.WriteFile(path, []byte(text), 0o600))
}

func wantText(t testing.TB, text string, parts ...string) {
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
