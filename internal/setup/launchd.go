package setup

import (
	"cmp"
	"context"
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

func (launchd) Define(s Service) ([]byte, error) {
	job := struct {
		Label                string
		ProgramArguments     []string
		EnvironmentVariables map[string]string `plist:",omitempty"`
		RunAtLoad, KeepAlive bool
		ExitTimeOut, Umask   int
	}{label(s.Name), s.Command, s.Environment, true, true, stopSeconds, 0o077}
	return plist.MarshalIndent(job, plist.XMLFormat, "\t")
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
	_, err := run(ctx, "launchctl", "enable", target(name))
	if err == nil {
		_, err = run(ctx, "launchctl", "bootstrap", domain(), l.Path(name))
	}
	if err != nil {
		return fmt.Errorf("%w; launchd needs you to be logged in at the Mac's screen, and no sudo", err)
	}
	return nil
}

// unload waits, because bootout returns while the job is still ending.
func (launchd) unload(ctx context.Context, name string) error {
	loaded := func() bool {
		_, err := run(ctx, "launchctl", "print", target(name))
		return err == nil
	}
	if !loaded() {
		return ctx.Err()
	}
	_, err := run(ctx, "launchctl", "bootout", target(name))
	for deadline := time.Now().Add((stopSeconds + 5) * time.Second); loaded(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return cmp.Or(err, fmt.Errorf("launchd has not stopped %s", label(name)))
		}
	}
	return ctx.Err()
}

func (launchd) Running(ctx context.Context, name string) bool {
	state, err := run(ctx, "launchctl", "print", target(name))
	return err == nil && strings.Contains(state, "state = running")
}

func (l launchd) Remove(ctx context.Context, name string) error {
	if err := l.unload(ctx, name); err != nil {
		return err
	}
	return os.Remove(l.Path(name))
}

func (launchd) SurviveReboot(context.Context) string {
	return "After a reboot, launchd starts the services when you log in. For a Mac that runs unattended, turn on automatic login."
}
