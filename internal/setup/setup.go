// Package setup makes a lasting bridge on one person's machine: its settings, its
// services, and a caller for each vendor. It also finds that bridge again for
// `aipi-bridge check` and `aipi-bridge call`.
package setup

import (
	"context"
	"fmt"
	"io"

	"al.essio.dev/pkg/shellescape"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
)

// Options are what `aipi-bridge setup` was asked for. An empty one changes nothing.
type Options struct {
	Domain    string
	NATSURL   string
	NoService bool
	DryRun    bool
}

// An installer is one run of `aipi-bridge setup`.
type installer struct {
	Options
	out      io.Writer
	file     *config.File
	settings *config.Settings // as the service will have them
	manager  Manager          // nil with NoService
	written  []string         // the paths that this run has written, or would have
}

// Run saves what was asked for in the settings, and makes all else follow from them.
func Run(ctx context.Context, file *config.File, options Options, out io.Writer) (err error) {
	s := &installer{Options: options, out: out, file: file}
	if !s.NoService {
		s.manager, err = findManager()
		if err != nil {
			return fmt.Errorf("%w: pass --no-service, and keep `aipi-bridge serve` running in some other way", err)
		}
	}
	if err := s.writeSettings(ctx); err != nil {
		return err
	}
	if err := s.writeCredentials(ctx); err != nil {
		return err
	}
	if err := s.writeAgentConfig(); err != nil {
		return err
	}
	if s.NoService {
		return s.sayHowToRun()
	}
	if err := s.installServices(ctx); err != nil {
		return err
	}
	if s.DryRun {
		s.say("Nothing was changed.")
		return nil
	}

	s.say("%s\n", s.manager.SurviveReboot(ctx))
	if err := checkSetup(ctx, s.settings, out); err != nil {
		return err
	}
	s.say("Status page: http://%s/", access.Reachable(s.settings.AdminAddr))
	if s.settings.PublicURL == "" {
		s.say("There is no tunnel. For a vendor's cloud, run: %s", command("setup", "--domain", exampleDomain))
	}
	s.say("Next: %s", connectCommand(s.settings))
	return nil
}

func (s *installer) sayHowToRun() error {
	commands := command("serve")
	if s.wantsTunnel() {
		agent, err := agentCommand()
		if err != nil {
			return err
		}
		commands += "\n    " + shellescape.QuoteCommand(agent)
	}
	s.say("\nNo service was installed. To serve, run:\n\n    %s\n\nNext: %s", commands, connectCommand(s.settings))
	return nil
}

func (s *installer) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }

// change does one thing and says so, or under DryRun only says what it would do.
func (s *installer) change(did, would, what string, do func() error) error {
	if s.DryRun {
		s.say("Would %s %s", would, what)
		return nil
	}
	if err := do(); err != nil {
		return err
	}
	s.say("%s %s", did, what)
	return nil
}
