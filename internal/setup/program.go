package setup

import (
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"
	"github.com/adrg/xdg"
)

const programName = "aipi-bridge"

// copyPath is the program that the services run. It is not on PATH, where it would hide a newer one.
func copyPath() string { return filepath.Join(xdg.Home, ".local", "libexec", programName) }

// installProgram copies this program, since a download or a version manager's folder may go away.
func (s *installer) installProgram() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self)
	if err != nil || holds(copyPath(), program) {
		return err
	}
	s.markOutdated(bridgeService)
	return s.write(copyPath(), program, 0o700)
}

// command is a line for a person to run next, with the program named as they named it.
func command(args ...string) string {
	return shellescape.QuoteCommand(append([]string{os.Args[0]}, args...))
}
