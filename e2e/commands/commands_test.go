// Package commands tests the built programs as their users run them.
package commands

import (
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var withToken = testbed.Env{"TOKEN": testbed.Token}

const seededTitle = "Pay the rent"

// oneTask is a Bot Army that has one task.
func oneTask() standin.Options { return standin.Options{Tasks: []standin.Task{{Title: seededTitle}}} }

// succeeds returns the standard output of a command that must succeed.
func succeeds(t *testing.T, env testbed.Env, args ...string) string {
	t.Helper()
	out := testbed.Run(t, env, args...)
	if out.Code != 0 {
		t.Fatalf("bridge %q exits with %d:\n%s%s", args, out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// fails runs a command that must fail, saying this on standard error.
func fails(t *testing.T, saying string, env testbed.Env, args ...string) testbed.Output {
	t.Helper()
	out := testbed.Run(t, env, args...)
	if out.Code <= 0 || !strings.Contains(out.Stderr, saying) {
		t.Errorf("bridge %q exits with %d, want a failure that says %q:\n%s%s", args, out.Code, saying, out.Stdout, out.Stderr)
	}
	return out
}

var contains, omits = testbed.Contains, testbed.Omits
