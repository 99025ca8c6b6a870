// Package program names this program in the commands that it prints. It is
// installed as aipi-bridge or as bridge, and imports nothing of the bridge.
package program

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Name is the name that was run: aipi-bridge, or otherwise bridge.
var Name = nameOf(os.Args[0])

func nameOf(path string) string {
	if filepath.Base(path) == "aipi-bridge" {
		return "aipi-bridge"
	}
	return "bridge"
}

// Commands gives the name that was run to every `bridge ...` in text.
func Commands(text string) string { return strings.ReplaceAll(text, "`bridge ", "`"+Name+" ") }

// Command is a line for a person to run next, as they ran this one: by name if PATH finds it.
func Command(args ...string) string {
	self := os.Args[0]
	if OnPath() != "" {
		self = Name
	}
	return shellescape.QuoteCommand(append([]string{self}, args...))
}

// OnPath returns where PATH finds this very program under its name, or "". Links
// are not followed, so that the path outlasts a package manager's upgrade.
func OnPath() string {
	found, err := exec.LookPath(Name)
	if err != nil {
		return ""
	}
	self, _ := os.Executable()
	a, errA := os.Stat(found)
	b, errB := os.Stat(self)
	if errA != nil || errB != nil || !os.SameFile(a, b) {
		return ""
	}
	return found
}
