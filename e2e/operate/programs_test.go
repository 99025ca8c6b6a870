//go:build external

package operate

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

// run runs a program in dir, and returns its standard output if it succeeds.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	testbed.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testbed.Check(t, os.WriteFile(path, []byte(text), 0o600))
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
