// Package troubleshooting tests docs/troubleshooting.md. It breaks what the built bridge
// stands on, and checks that the bridge and its `check` tell the truth about it, and
// that it recovers without a restart.
package troubleshooting

import (
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var withToken = testbed.Env{"TOKEN": testbed.Token}

const seededTitle = "Pay the rent"

// oneTask is a Bot Army that has one task.
func oneTask() standin.Options { return standin.Options{Tasks: []standin.Task{{Title: seededTitle}}} }
