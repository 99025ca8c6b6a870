// Package setup makes a lasting bridge on one person's machine: its settings, its
// services, and a caller for each vendor. It also finds that bridge again for
// `aipi-bridge check` and `aipi-bridge call`.
package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/renameio/v2"

	"aipibridge/internal/access"
	"aipibridge/internal/app"
	"aipibridge/internal/check"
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
	record   record

	singleToken string // that the settings held

	began      time.Time
	newCallers []string
}

// Run sets the bridge up, or brings an earlier set-up in line with its settings.
func Run(ctx context.Context, file *config.File, options Options, out io.Writer) (err error) {
	s := &installer{Options: options, out: out, file: file, record: readRecord(), began: time.Now()}
	if !s.NoService {
		if s.manager, err = findManager(); err != nil {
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
	// Without ngrok, the rest is still worth having.
	agent, agentErr := agentCommand(s.hasTunnel())
	if s.NoService {
		s.sayHowToRun(agent)
		return agentErr
	}
	if err := s.installServices(ctx, agent); err != nil {
		return err
	}
	if s.DryRun {
		s.say("Nothing was changed.")
		return agentErr
	}
	return s.finish(ctx, agentErr)
}

func (s *installer) sayHowToRun(agent []string) {
	s.say("\nNo service was installed. To serve, run:\n\n    %s", command("serve"))
	if agent != nil {
		s.say("    %s", shellescape.QuoteCommand(agent))
	}
	s.say("\nNext: %s", command("connect", "aipi"))
}

// finish checks the result. A fault in Bot Army or at ngrok's end is reported, but is not set-up's failure.
func (s *installer) finish(ctx context.Context, agentErr error) error {
	plan, err := ownPlan(s.settings, check.Options{Timeout: checkTimeout, Version: app.Version})
	if err != nil {
		return err
	}
	if agentErr != nil {
		plan.Tunnel = nil
	}
	for _, name := range s.newCallers {
		awaitCredential(ctx, s.settings, name, s.began)
	}
	awaitNATS(ctx, plan.Bridge)
	s.say("")
	serviceFailed := false
	report := check.Check(ctx, plan, func(step check.Step) {
		if step.Status == check.Failed {
			fmt.Fprint(s.out, step)
			serviceFailed = serviceFailed || step.Name == bridgeService.step || step.Name == tunnelService.step
		}
	})
	if serviceFailed || !report.BridgeUp {
		return errors.Join(errors.New("the files are written, but not everything runs: follow the remedy, and run `aipi-bridge setup` again"), agentErr)
	}
	s.say("%s", report.Verdict())
	if agentErr != nil {
		return agentErr
	}
	s.say("Status page: http://%s/", access.Reachable(s.settings.AdminAddr))
	if s.settings.PublicURL == "" {
		s.say("Only this machine can reach it. For a vendor's cloud, run: %s", command("setup", "--domain", exampleDomain))
	}
	if report.OK {
		s.say("Next: %s", command("connect", "aipi"))
	} else {
		s.say("Next: follow the remedy, run %s, and then %s", command("check"), command("connect", "aipi"))
	}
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

// write saves a file, unless it already holds this text.
func (s *installer) write(path string, text []byte, mode fs.FileMode, note string) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
		return nil
	}
	return s.change("Wrote", "write", path+note, func() error { return save(path, text, mode) })
}

// save replaces a file in one step. A link stays a link.
func save(path string, text []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes what a failure left
	if _, err := pending.Write(text); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

func inConfigDir(name string) string { return filepath.Join(config.Dir(), name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
