package setup

import (
	"context"
	"fmt"
	"os"
	"time"

	"aipibridge/internal/config"
)

// installServices starts the bridge before it looks for ngrok, since the bridge is of use without it.
func (s *installer) installServices(ctx context.Context, agentConfig []byte) error {
	if !s.wantsTunnel() {
		if err := s.remove(ctx, tunnelService); err != nil {
			return err
		}
	}
	if err := s.install(ctx, bridgeService, s.file.Bytes()); err != nil || !s.wantsTunnel() {
		return err
	}
	return s.install(ctx, tunnelService, agentConfig)
}

// install starts a service, unless it is up to date and runs. It is given the text of
// the service's configuration file, which a dry run has not written.
func (s *installer) install(ctx context.Context, own service, config []byte) error {
	running, err := manager().Running(ctx, own.name)
	if err != nil {
		return fmt.Errorf("%w. To do without a service, pass --no-service, and keep `aipi-bridge serve` running in some other way", err)
	}
	wanted, err := own.version(config)
	if err != nil {
		return err
	}
	what := "the service " + own.name + ", which logs to " + own.logPath()
	if running && own.isAt(wanted) {
		fmt.Println("Kept", what)
		return nil
	}
	if err := s.write(programCopy, wanted.program, 0o700); err != nil {
		return err
	}
	if err := s.replace(manager().Path(own.name), wanted.definition); err != nil {
		return err
	}
	return s.change("Started", "start", what, func() error {
		asked := time.Now()
		if err := manager().Start(ctx, own.name); err != nil {
			return err
		}
		// Or the check would read the log of the run before.
		await(ctx, startTime, func() bool { return own.lastRun().started.After(asked) })
		return save(own.digestPath(), wanted.digest, 0o600)
	})
}

func (s *installer) remove(ctx context.Context, own service) error {
	if !own.isInstalled() {
		return nil
	}
	return s.change("Removed", "remove", "the service "+own.name, func() error {
		if err := manager().Remove(ctx, own.name); err != nil {
			return err
		}
		return os.RemoveAll(own.digestPath()) // which may not exist
	})
}

// removeServices takes them away, and nothing else.
func (s *installer) removeServices(ctx context.Context) error {
	for _, own := range []service{tunnelService, bridgeService} {
		if !own.isInstalled() {
			fmt.Println("The service", own.name, "is not installed.")
		}
		if err := s.remove(ctx, own); err != nil {
			return err
		}
	}
	fmt.Printf("The settings and callers stay in %s. So do the journal of writes, the logs and %s\n", config.Dir(), programCopy)
	return nil
}
