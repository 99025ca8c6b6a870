// Package commands tests the built programs as their users run them.
package commands

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var withToken = testbed.Env{"TOKEN": testbed.Token}

// A deployment is a bridge with its broker and a Bot Army that has one task.
type deployment struct {
	*testbed.Bridge
	broker *testbed.Broker
	army   *standin.Army
}

const seededTitle = "Pay the rent"

func startArmy(t *testing.T, absent ...string) (*testbed.Broker, *standin.Army) {
	t.Helper()
	broker := testbed.StartBroker(t)
	return broker, broker.StartArmy(standin.Options{Tasks: []standin.Task{{Title: seededTitle}}, Absent: absent})
}

func deploy(t *testing.T, env testbed.Env, absent ...string) deployment {
	t.Helper()
	broker, army := startArmy(t, absent...)
	return deployment{testbed.StartBridge(t, broker, env), broker, army}
}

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

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func omits(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q must not be in:\n%q", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func privateFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
