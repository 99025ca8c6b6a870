//go:build linux

package setup

import (
	"testing"

	"aipibridge/e2e/testbed"
)

// A script whose variable is unset must not be told that the journal holds its head, or has its key.
func TestAnEmptyOptionDoesNotPassForNone(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup())
	m.succeeds("receipts", "verify")
	for says, args := range map[string][]string{
		"--head is empty":    {"receipts", "verify", "--head", ""},
		"--key is empty":     {"receipts", "verify", "--key="},
		"[<dir>] is empty":   {"receipts", "verify", ""},
		"--caller is empty":  {"receipts", "list", "--caller", " "},
		"[<url>] is empty":   {"check", ""},
		"--timeout is empty": {"token", "set", "bridge-cli", "--read-only", "--timeout="},
	} {
		testbed.Contains(t, m.fails(args...), says)
	}
	m.succeeds("serve", "--dry-run", "--public-url=") // a setting's default
}

func TestToolsMayBeGivenSeveralTimes(t *testing.T) {
	t.Parallel()
	m := newMachine(t, systemd)
	m.wantSuccess(m.firstSetup("--no-service"))
	m.succeeds("token", "new", "hall", "--tools", "random_roll", "--tools", "gtd_task_list,bridge_chat")
	if tools := m.caller("hall").Tools.Names(); len(tools) != 3 {
		t.Errorf("hall has %q", tools)
	}
}
