package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"howett.net/plist"
)

// launchd runs a service as an agent of the user's desktop login.
type launchd struct{}

func label(name string) string { return "local." + name }

func domain() string { return "gui/" + strconv.Itoa(os.Getuid()) }

func target(name string) string { return domain() + "/" + label(name) }

func (launchd) Define(s service, command []string) []byte {
	text, _ := plist.MarshalIndent(struct { // which fails only for other types than these
		Label, ProcessType   string
		ProgramArguments     []string
		EnvironmentVariables map[string]string
		RunAtLoad, KeepAlive bool
		ExitTimeOut, Umask   int
	}{
		Label:                label(s.name),
		ProcessType:          "Interactive", // or launchd throttles its CPU and I/O
		ProgramArguments:     command,
		EnvironmentVariables: map[string]string{"XDG_CONFIG_HOME": xdg.ConfigHome, "XDG_STATE_HOME": xdg.StateHome},
		RunAtLoad:            true,
		KeepAlive:            true,
		ExitTimeOut:          stopSeconds,
		Umask:                0o077,
	}, plist.XMLFormat, "\t")
	return text
}

func (launchd) Path(name string) string {
	return filepath.Join(xdg.Home, "Library", "LaunchAgents", label(name)+".plist")
}

func (launchd) LogPath(name string) string {
	return filepath.Join(xdg.Home, "Library", "Logs", "aipi-bridge", name+".log")
}

// Start loads the job afresh, since launchd reads a definition only then.
func (l launchd) Start(ctx context.Context, name string) error {
	if err := l.unload(ctx, name); err != nil {
		return err
	}
	// A job that was once disabled stays so across boots, and cannot be loaded.
	if _, err := run(ctx, "launchctl", "enable", target(name)); err != nil {
		return err
	}
	_, err := run(ctx, "launchctl", "bootstrap", domain(), l.Path(name))
	return err
}

// unload waits, because bootout returns while the job is still ending.
func (l launchd) unload(ctx context.Context, name string) error {
	if _, err := l.Running(ctx, name); err != nil {
		return err
	}
	_, _ = run(ctx, "launchctl", "bootout", target(name)) // fails if the job is not loaded
	unloaded := await(ctx, (stopSeconds+5)*time.Second, func() bool {
		_, err := run(ctx, "launchctl", "print", target(name))
		return err != nil
	})
	if !unloaded {
		return errors.New("launchd has not stopped " + label(name))
	}
	return ctx.Err()
}

func (launchd) Running(ctx context.Context, name string) (bool, error) {
	state, err := run(ctx, "launchctl", "print", target(name))
	if err != nil && !strings.Contains(state, "Could not find service") {
		return false, fmt.Errorf("%w; launchd needs you to be logged in at the Mac's screen, and no sudo", err)
	}
	return strings.Contains(state, "state = running"), nil
}

func (l launchd) Remove(ctx context.Context, name string) error {
	if err := l.unload(ctx, name); err != nil {
		return err
	}
	return os.Remove(l.Path(name))
}

func (launchd) SurviveReboot(context.Context) string {
	return `For a Mac that runs unattended:
- A Mac that sleeps answers nobody. To keep it awake on mains power, run: sudo pmset -c sleep 0
- After a reboot, the services start when you log in. Automatic login does that, but not under FileVault.
- If the broker is on another machine, allow aipi-bridge under Privacy & Security, Local Network.`
}
