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

func inRepo(t *testing.T, path string) string { return filepath.Join(testbed.Root(t), path) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testbed.Check(t, err)
	return string(text)
}

// callEveryTool expects each of the seven to succeed.
func callEveryTool(t *testing.T, call func(tool, arguments string) testbed.Result) {
	t.Helper()
	call("gtd_task_create", `{"title":"Buy saffron"}`).Want(t, "ok")
	call("gtd_task_list", `{}`).Want(t, "ok")
	call("gtd_task_search", `{"query":"saffron"}`).Want(t, "ok")
	call("gtd_task_complete", `{"title":"Buy saffron"}`).Want(t, "ok")
	call("bridge_chat", `{"query":"What is saffron?"}`).Want(t, "ok")
	call("internal_docs_query", `{"query":"saffron"}`).Want(t, "ok")
	call("random_roll", `{"notation":"2d6"}`).Want(t, "ok")
}
