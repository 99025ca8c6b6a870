// Package troubleshooting tests docs/troubleshooting.md: what `check` and `call` tell an owner.
package troubleshooting

import (
	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var withToken = testbed.Env{"TOKEN": testbed.Token}

const seededTitle = "Pay the rent"

// oneTask is a Bot Army that has one task.
func oneTask() standin.Options { return standin.Options{Tasks: []standin.Task{{Title: seededTitle}}} }
