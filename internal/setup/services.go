package setup

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"aipibridge/internal/config"
)

// An ownService is one of the two that set-up installs.
type ownService struct {
	name, description string
	configFile        string // which it reads only when it starts
	step              string // in a check
	ready             string // the message that it logs once it works
}

var (
	bridgeService = ownService{"aipi-bridge", "AIPI bridge between MCP clients and Bot Army", "settings.env", "bridge service", "listening"}
	tunnelService = ownService{"aipi-bridge-tunnel", "ngrok agent for the AIPI bridge", "ngrok.yml", "tunnel service", "started tunnel"}
)

func (o ownService) isInstalled(manager Manager) bool {
	return manager != nil && exists(manager.Path(o.name))
}

func (o ownService) configPath() string { return inConfigDir(o.configFile) }

// startedWith is a copy of the file with which set-up last started the service.
func (o ownService) startedWith() string { return inConfigDir(".started-with-" + o.configFile) }

func (o ownService) definition(manager Manager, command []string) []byte {
	return manager.Define(o, append([]string{copyPath(), "run-logged", manager.LogPath(o.name), "--"}, command...))
}

func serveCommand() []string { return []string{copyPath(), "serve"} }

// outdated says how the service differs from the one that set-up would start now, or is empty.
func (o ownService) outdated(manager Manager, command []string) string {
	switch {
	case !holds(manager.Path(o.name), o.definition(manager, command)):
		return "the definition of the service " + o.name + " is missing or out of date"
	case !sameContent(o.configPath(), o.startedWith()):
		return o.configFile + " has changed since setup started the service " + o.name
	}
	return ""
}

// setupDue says why the services do not match the settings and this program. It is
// empty when they do, or when none is installed.
func setupDue(settings *config.Settings, manager Manager) string {
	if !bridgeService.isInstalled(manager) {
		return ""
	}
	self, _ := os.Executable()
	if !sameContent(self, copyPath()) {
		return "the services run another version of the program"
	}
	why := bridgeService.outdated(manager, serveCommand())
	agent, err := agentCommand()
	// Under cron, PATH may lack ngrok, and then the tunnel's definition cannot be known.
	if why == "" && err == nil && hasTunnel(settings, manager) {
		return tunnelService.outdated(manager, agent)
	}
	return why
}

// installServices starts the bridge before it looks for ngrok, since the bridge is of use without it.
func (s *installer) installServices(ctx context.Context) error {
	if !s.wantsTunnel() {
		if err := s.remove(ctx, tunnelService); err != nil {
			return err
		}
	}
	if err := s.installProgram(); err != nil {
		return err
	}
	if err := s.install(ctx, bridgeService, serveCommand()); err != nil || !s.wantsTunnel() {
		return err
	}
	agent, err := agentCommand()
	if err != nil {
		return err
	}
	return s.install(ctx, tunnelService, agent)
}

// install starts a service, unless it is up to date and runs.
func (s *installer) install(ctx context.Context, own ownService, command []string) error {
	running, err := s.manager.Running(ctx, own.name)
	if err != nil {
		return fmt.Errorf("%w. To do without a service, pass --no-service", err)
	}
	log := s.manager.LogPath(own.name)
	what := "the service " + own.name + ", which logs to " + log
	changed := slices.Contains(s.written, own.configPath()) || slices.Contains(s.written, copyPath())
	if running && !changed && own.outdated(s.manager, command) == "" {
		s.say("Kept %s", what)
		return nil
	}
	s.markOutdated(own)
	if err := s.replace(s.manager.Path(own.name), own.definition(s.manager, command)); err != nil {
		return err
	}
	return s.change("Started", "start", what, func() error {
		asked := time.Now()
		if err := s.manager.Start(ctx, own.name); err != nil {
			return err
		}
		await(ctx, startTime, func() bool { return LastRun(log).Started.After(asked) })
		own.awaitStart(ctx, log)
		return copyFile(own.configPath(), own.startedWith())
	})
}

// markOutdated makes the next run start the service, should this one fail before it has.
func (s *installer) markOutdated(own ownService) {
	if !s.DryRun {
		_ = os.Remove(own.startedWith()) // there is none at first
	}
}

func (s *installer) remove(ctx context.Context, own ownService) error {
	if !own.isInstalled(s.manager) {
		return nil
	}
	if err := s.backUp(s.manager.Path(own.name)); err != nil {
		return err
	}
	err := s.change("Removed", "remove", "the service "+own.name, func() error { return s.manager.Remove(ctx, own.name) })
	if err == nil {
		s.markOutdated(own)
	}
	return err
}

// Remove takes the services away, and nothing else.
func Remove(ctx context.Context, dryRun bool, out io.Writer) error {
	manager, _ := findManager() // without one, nothing is installed
	s := &installer{Options: Options{DryRun: dryRun}, out: out, manager: manager}
	for _, own := range []ownService{tunnelService, bridgeService} {
		if !own.isInstalled(manager) {
			s.say("The service %s is not installed.", own.name)
		}
		if err := s.remove(ctx, own); err != nil {
			return err
		}
	}
	s.say("The settings and callers stay in %s. So do the journal of writes, the logs and %s", config.Dir(), copyPath())
	return nil
}
