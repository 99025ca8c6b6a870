package setup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/adrg/xdg"
)

// systemd runs a service in the user's own instance of systemd.
type systemd struct{}

const unitFormat = `[Unit]
Description=%s
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s
ExecReload=/bin/kill -HUP $MAINPID
Environment=%s
Environment=%s
Restart=always
RestartSec=5
# The main process passes SIGTERM on, and a second one would cut calls short.
KillMode=mixed
TimeoutStopSec=%d
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=default.target
`

func (systemd) Define(s service, command []string) []byte {
	// systemd takes these in an argument, but not in the program's own path.
	if strings.ContainsAny(command[0], `"'\$`) {
		command = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, command...)
	}
	var words []string
	for _, word := range command {
		words = append(words, quoted(strings.ReplaceAll(word, "$", "$$")))
	}
	return fmt.Appendf(nil, unitFormat, s.description, strings.Join(words, " "),
		quoted("XDG_CONFIG_HOME="+xdg.ConfigHome), quoted("XDG_STATE_HOME="+xdg.StateHome), stopSeconds)
}

// quoted relies on systemd reading the escapes of C, which are Go's.
func quoted(word string) string { return strconv.Quote(strings.ReplaceAll(word, "%", "%%")) }

func unit(name string) string { return name + ".service" }

func (systemd) Path(name string) string {
	return filepath.Join(xdg.ConfigHome, "systemd", "user", unit(name))
}

func (systemd) LogPath(name string) string {
	return filepath.Join(xdg.StateHome, "aipi-bridge-logs", name+".log")
}

func systemctl(ctx context.Context, args ...string) error {
	_, err := run(ctx, append([]string{"systemctl", "--user"}, args...)...)
	return err
}

func (s systemd) Start(ctx context.Context, name string) error {
	if err := systemctl(ctx, "daemon-reload"); err != nil {
		return err
	}
	// By its path, in case systemd has another XDG_CONFIG_HOME than this terminal.
	if err := systemctl(ctx, "enable", s.Path(name)); err != nil {
		return err
	}
	return systemctl(ctx, "restart", unit(name))
}

func (systemd) Running(ctx context.Context, name string) (bool, error) {
	state, err := run(ctx, "systemctl", "--user", "show", "--property=ActiveState", unit(name))
	if err != nil {
		return false, fmt.Errorf("%w; the services need launchd, or systemd and a login of this user's own, not cron, su or sudo", err)
	}
	return strings.Contains(state, "ActiveState=active"), nil
}

func (s systemd) Remove(ctx context.Context, name string) error {
	for _, verb := range []string{"stop", "disable"} {
		if err := systemctl(ctx, verb, unit(name)); err != nil {
			return err
		}
	}
	if err := os.Remove(s.Path(name)); err != nil {
		return err
	}
	return systemctl(ctx, "daemon-reload")
}

// SurviveReboot turns on lingering, without which a user's services run only during a login.
func (systemd) SurviveReboot(ctx context.Context) string {
	user := strconv.Itoa(os.Getuid())
	if lingers, _ := run(ctx, "loginctl", "show-user", user, "--property=Linger", "--value"); lingers != "yes" {
		if _, err := run(ctx, "loginctl", "--no-ask-password", "enable-linger", user); err != nil {
			return "The services run only while you are logged in. To start them at boot, run: sudo loginctl enable-linger " + user
		}
	}
	return "systemd starts the services at boot, since lingering is on."
}
