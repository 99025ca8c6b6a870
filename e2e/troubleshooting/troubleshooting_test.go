// Package troubleshooting tests docs/troubleshooting.md: what `check` and `call` tell an owner.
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
