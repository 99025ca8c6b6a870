// Package callers tests docs/callers.md: named callers, their file and their limits.
package callers

import (
	"testing"

	"aipibridge/e2e/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	roll, d6     = "random_roll", `{"notation":"1d6"}`
	create, milk = "gtd_task_create", `{"title":"Buy milk"}`
	readOnly     = "gtd_task_list gtd_task_search internal_docs_query random_roll"
)

var ping = testbed.Request(1, "ping", "{}")

// newRig has no bridge until ServeCallers. It also marks the test as parallel.
func newRig(t *testing.T) *testbed.Rig {
	t.Parallel()
	return testbed.StartRig(t, testbed.Options{NoBridge: true})
}
