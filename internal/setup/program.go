package setup

import (
	"os"
	"os/exec"

	"al.essio.dev/pkg/shellescape"
)

const programName = "aipi-bridge"

// command is a line for a person to run next, as they ran this one: by name if PATH finds it.
func command(args ...string) string {
	self := os.Args[0]
	if onPath() != "" {
		self = programName
	}
	return shellescape.QuoteCommand(append([]string{self}, args...))
}

// onPath returns where PATH finds this very program under its name, or "". Links
// are not followed, so that the path outlasts a package manager's upgrade.
func onPath() string {
	found, err := exec.LookPath(programName)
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
