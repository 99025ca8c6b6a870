// Package setup makes a lasting bridge on one person's machine: its settings, its
// services, and the text that connects each vendor. It also finds that bridge again
// for `aipi-bridge check` and `aipi-bridge call`.
package setup

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"aipibridge/internal/access"
	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// Options are the flags of `aipi-bridge setup`.
type Options struct {
	Domain    string `xor:"domain" placeholder:"NAME.ngrok-free.app" help:"Also run the ngrok agent, on your account's domain."`
	NATSURL   string `xor:"nats" name:"nats-url" placeholder:"URL" help:"Bot Army's broker. A first run takes $NATS_URL, or else nats://localhost:4222."`
	NoService bool   `xor:"service" help:"Write the files, but install no service."`
	DryRun    bool   `help:"Say what would be done, and do nothing."`
	Remove    bool   `xor:"domain,nats,service" help:"Stop and remove the services. The settings, callers and journal stay."`
}

// An installer is one run of `aipi-bridge setup`.
type installer struct {
	Options
	file     *config.File
	settings *config.Settings // as the service will have them
}

// Run saves what was asked for in the settings, and makes all else follow from them.
func Run(ctx context.Context, file *config.File, options Options) error {
	s := &installer{Options: options, file: file}
	if s.Remove {
		return s.removeServices(ctx)
	}
	if err := s.writeSettings(ctx); err != nil {
		return err
	}
	if err := s.writeCredentials(ctx); err != nil {
		return err
	}
	agentConfig, err := s.writeAgentConfig()
	if err != nil {
		return err
	}
	if s.NoService {
		return s.sayHowToRun()
	}
	if err := s.installServices(ctx, agentConfig); err != nil {
		return err
	}
	if s.DryRun {
		fmt.Println("Nothing was changed.")
		return nil
	}

	fmt.Printf("%s\n\n", manager().SurviveReboot(ctx))
	plan, err := wholePlan(s.settings, check.Options{Timeout: 15 * time.Second})
	if err == nil {
		_, err = plan.Check(ctx, os.Stdout)
	}
	if err != nil {
		return err
	}
	fmt.Printf("\nStatus page: http://%s/\n", access.Reachable(s.settings.AdminAddr))
	if s.settings.PublicURL == "" {
		fmt.Println("There is no tunnel. For a vendor's cloud, run:", Program, "setup --domain", exampleDomain)
	}
	s.sayNextStep()
	return nil
}

// Program starts a command for a person to run next. It names the program as they named it.
var Program = shellescape.Quote(os.Args[0])

func (s *installer) sayHowToRun() error {
	commands := Program + " serve"
	if s.wantsTunnel() {
		agent, err := agentCommand()
		if err != nil {
			return err
		}
		commands += "\n    " + shellescape.QuoteCommand(agent)
	}
	fmt.Printf("\nNo service was installed. To serve, run:\n\n    %s\n\n", commands)
	s.sayNextStep()
	return nil
}

// sayNextStep recommends no plain `connect` for a caller that has a secret, since that would fail.
func (s *installer) sayNextStep() {
	list, _ := callers.Load(s.settings.CallersFile) // only valid entries count
	if slices.ContainsFunc(list, func(c callers.Caller) bool { return c.Name == "aipi" && len(c.Credentials) > 0 }) {
		fmt.Println("Next: nothing, unless the domain is new. Then run:", Program, "connect aipi --rotate")
	} else {
		fmt.Println("Next:", Program, "connect aipi")
	}
}

// change does one thing and says so, or under DryRun only says what it would do.
func (s *installer) change(did, would, what string, do func() error) error {
	if s.DryRun {
		fmt.Println("Would", would, what)
		return nil
	}
	if err := do(); err != nil {
		return err
	}
	fmt.Println(did, what)
	return nil
}
