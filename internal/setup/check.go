package setup

import (
	"context"
	"os"
	"time"

	"aipibridge/internal/check"
	"aipibridge/internal/config"
)

// startTime is how long a service may take to work or to fail.
const startTime = 10 * time.Second

// wholePlan covers all that set-up makes. The options may hold a token of the user's choice, which is not for the tunnel.
func wholePlan(settings *config.Settings, options check.Options) (plan check.Plan, err error) {
	if !config.HasPackage() { // whose service is not set-up's
		plan.Machine = []check.Step{{Name: "bridge service", Run: bridgeService.check}}
		if hasTunnel(settings) {
			plan.Machine = append(plan.Machine, check.Step{Name: "tunnel service", Run: tunnelService.check})
		}
	}
	plan.Machine = append(plan.Machine, check.Step{Name: "time zone", Run: func(ctx context.Context) (string, error) {
		status, err := FetchStatus(ctx, settings)
		if err != nil {
			return "", check.Skip("could not ask the bridge's admin listener")
		}
		return "due dates follow " + status.TimeZone + status.Now.Format(", where it is Monday 15:04 (-07:00)"), nil
	}})
	plan.Broker = "The settings name " + settings.NATS.Servers() + "."
	plan.AgentError = tunnelService.lastError

	options.URL = LocalURL(settings.Listener)
	options.Local = true
	plan.Bridge, err = cliCaller.client(options)
	if err == nil && settings.PublicURL != "" {
		plan.Tunnel, err = tunnelCaller.client(check.Options{URL: settings.PublicURL, Timeout: options.Timeout})
	}
	return plan, err
}

// check reads the log too, since a service that fails at every start often shows as running.
func (s service) check(ctx context.Context) (string, error) {
	if !s.isInstalled() {
		return "", check.Skip("not installed; `aipi-bridge setup` installs it")
	}
	var run serviceRun
	await(ctx, startTime, func() bool { // to see how a run goes that has only just begun
		run = s.lastRun()
		return run.failure != "" || len(run.awaited) == 0 || time.Since(run.started) > startTime
	})
	running, err := manager().Running(ctx, s.name)
	down := &check.Problem{Cause: "service_down", Detail: s.name + " is not running.", Remedy: "Correct any error, and run `aipi-bridge setup`. The log is " + s.logPath()}
	switch {
	case run.failure != "":
		down.Detail = s.name + " keeps failing (" + run.failure + "). " + s.lastError()
	case s.isOutOfDate():
		return "", &check.Problem{Cause: "setup_due", Remedy: "Run `aipi-bridge setup`.",
			Detail: "`setup` is due: the program, " + s.configFile + " or the service's definition has changed since it started " + s.name + "."}
	case err != nil:
		return "", check.Skip("could not ask the service manager: " + err.Error())
	case running:
		return "running and up to date, and logs to " + s.logPath(), nil
	}
	return "", down
}

// isOutOfDate is false when that cannot be known, as under cron, whose PATH may lack ngrok.
func (s service) isOutOfDate() bool {
	config, _ := os.ReadFile(inConfigDir(s.configFile)) // a missing file has changed too
	wanted, err := s.version(config)
	return err == nil && !s.isAt(wanted)
}
