// Package operate tests what an operator runs and looks at: the files under
// deploy/, the packages, the image and the status page. Most of it needs outside
// programs, which .ci/operate installs.
package operate

import (
	"os"
	"path/filepath"
	"testing"

	"aipibridge/e2e/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inRepo(t *testing.T, path string) string { return filepath.Join(testbed.Root(t), path) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func wantOutcome(t *testing.T, result testbed.Result, want string) {
	t.Helper()
	if result.Outcome() != want {
		t.Fatalf("want %s, got %q", want, result.Text)
	}
}

// callEveryTool expects each of the seven to succeed.
func callEveryTool(t *testing.T, call func(tool, arguments string) testbed.Result) {
	t.Helper()
	succeed := func(tool, arguments string) testbed.Result {
		t.Helper()
		result := call(tool, arguments)
		wantOutcome(t, result, "ok")
		return result
	}
	// From the text, since older revisions have no structured result.
	id := captures(`([0-9a-f-]{36})`, succeed("gtd_task_create", `{"title":"Buy saffron"}`).Text)[0]
	succeed("gtd_task_list", `{}`)
	succeed("gtd_task_search", `{"query":"saffron"}`)
	succeed("gtd_task_complete", `{"task_id":"`+id+`"}`)
	succeed("bridge_chat", `{"query":"What is saffron?"}`)
	succeed("internal_docs_query", `{"query":"saffron"}`)
	succeed("random_roll", `{"notation":"2d6"}`)
}
