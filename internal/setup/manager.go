package setup

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// stopSeconds is the time that a service has to finish its calls before it is killed.
const stopSeconds = 30

// A serviceManager is launchd or systemd. Its methods take a service's name.
type serviceManager interface {
	// Define returns the text that belongs at Path, for a service that restarts whenever it ends.
	// It passes on this terminal's XDG folders, so that the service finds the same settings.
	Define(s service, command []string) []byte
	Path(name string) string
	LogPath(name string) string
	// Start starts the service from its definition, now and in future. One that runs is stopped first.
	Start(ctx context.Context, name string) error
	// Running returns an error when the manager could not be asked.
	Running(ctx context.Context, name string) (bool, error)
	// Remove stops the service and deletes its definition.
	Remove(ctx context.Context, name string) error
	// SurviveReboot does what else that takes, and says what is left to the owner.
	SurviveReboot(ctx context.Context) string
}

// manager returns this machine's. On one that has neither, systemd cannot be asked.
func manager() serviceManager {
	if _, err := exec.LookPath("launchctl"); err == nil {
		return launchd{}
	}
	return systemd{}
}

// run returns what a manager's command printed, which a failure also holds.
func run(ctx context.Context, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*stopSeconds*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	text := strings.TrimSpace(string(output))
	if err != nil {
		return text, fmt.Errorf("`%s` failed (%w): %s", shellescape.QuoteCommand(command), err, text)
	}
	return text, nil
}
