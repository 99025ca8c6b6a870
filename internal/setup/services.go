package setup

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/adrg/xdg"

	"aipibridge/internal/config"
)

// An ownService is one of the two that set-up installs.
type ownService struct {
	name, description string
	step              string // in a check
	ready             string // the message that it logs once it works
}

var (
	bridgeService = ownService{"aipi-bridge", "AIPI bridge between MCP clients and Bot Army", "bridge service", "listening"}
	tunnelService = ownService{"aipi-bridge-tunnel", "ngrok agent for the AIPI bridge", "tunnel service", "started tunnel"}
)

// installServices takes a nil agent for no tunnel.
func (s *installer) installServices(ctx context.Context, agent []string) error {
	path, binary, err := s.installProgram()
	if err != nil {
		return err
	}
	if err := s.install(ctx, bridgeService, path, []string{path, "serve"}, binary, s.file.Bytes()); err != nil {
		return err
	}
	if agent != nil {
		// Neither exists yet in a dry run.
		ours, _ := os.ReadFile(agentConfigPath())
		ngroks, _ := os.ReadFile(authtokenPath())
		if err := s.install(ctx, tunnelService, path, agent, ours, ngroks); err != nil {
			return err
		}
	}
	if !s.DryRun {
		s.say("%s", s.manager.SurviveReboot(ctx))
	}
	return nil
}

// installProgram returns a lasting path to this program, and its bytes. One that
// is not on PATH is copied, since a download may be gone after a reboot.
func (s *installer) installProgram() (path string, binary []byte, err error) {
	self, err := os.Executable()
	if err == nil {
		binary, err = os.ReadFile(self)
	}
	if err != nil {
		return "", nil, err
	}
	if path = onPath(); path != "" {
		return path, binary, nil
	}
	return copyPath(), binary, s.write(copyPath(), binary, 0o755, " (a copy of this program, for the services)")
}

func copyPath() string { return filepath.Join(xdg.BinHome, "aipi-bridge") }

// install defines a service, and starts it unless it already runs with these inputs.
func (s *installer) install(ctx context.Context, own ownService, self string, command []string, inputs ...[]byte) error {
	log, isNew := s.manager.LogPath(own.name), !own.isInstalled(s.manager)
	definition, err := s.define(Service{
		Name: own.name, Description: own.description,
		Command: append([]string{self, "run-logged", log, "--"}, command...),
		// So that it finds the same settings as this terminal.
		Environment: map[string]string{"XDG_CONFIG_HOME": xdg.ConfigHome, "XDG_STATE_HOME": xdg.StateHome},
	})
	if err != nil {
		return err
	}
	inputs = append(inputs, definition)
	if s.record.holds(own.name+" inputs", inputs...) && s.manager.Running(ctx, own.name) {
		s.say("Kept the service %s, which logs to %s", own.name, log)
		return nil
	}
	return s.change("Started", "start", fmt.Sprintf("the service %s, which logs to %s", own.name, log), func() error {
		asked := time.Now()
		if err := s.manager.Start(ctx, own.name); err != nil {
			if isNew {
				_ = os.Remove(s.manager.Path(own.name)) // so that it does not count as installed
			}
			return fmt.Errorf("%w. To do without a service, pass --no-service", err)
		}
		await(ctx, startTime, func() bool { return LastRun(log).Started.After(asked) })
		own.awaitStart(ctx, log)
		return s.remember(own.name+" inputs", inputs...)
	})
}

// define writes a service's definition, unless it has been edited, and returns the one in force.
func (s *installer) define(wanted Service) ([]byte, error) {
	definition, err := s.manager.Define(wanted)
	if err != nil {
		return nil, err
	}
	path, name := s.manager.Path(wanted.Name), wanted.Name+" definition"
	if old, err := os.ReadFile(path); err == nil && !bytes.Equal(old, definition) && !s.record.holds(name, old) {
		s.say("Kept %s, which has been edited. Delete it to have it written again.", path)
		return old, nil
	}
	if err := s.write(path, definition, 0o644, ""); err != nil {
		return nil, err
	}
	return definition, s.remember(name, definition)
}

// Remove takes the services away, and leaves the settings, the callers, the journal and the logs.
func Remove(ctx context.Context, dryRun bool, out io.Writer) error {
	s := &installer{Options: Options{DryRun: dryRun}, out: out}
	manager, _ := findManager()
	found := slices.DeleteFunc([]ownService{tunnelService, bridgeService}, func(own ownService) bool { return !own.isInstalled(manager) })
	if len(found) == 0 {
		s.say("No service is installed.")
	}
	for _, own := range found {
		if err := s.change("Removed", "remove", "the service "+own.name, func() error { return manager.Remove(ctx, own.name) }); err != nil {
			return err
		}
	}
	if exists(config.Dir()) {
		s.say("The settings and callers stay in %s, and the journal of writes and the logs stay too.", config.Dir())
	}
	return nil
}

func (o ownService) isInstalled(manager Manager) bool {
	return manager != nil && exists(manager.Path(o.name))
}
