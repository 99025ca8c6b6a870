package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/monitor"
)

// startTime is how long a service may take to work or to fail.
const startTime = 10 * time.Second

// await polls until the condition holds, and reports whether it came to.
func await(ctx context.Context, patience time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !holds() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(100 * time.Millisecond):
		}
	}
	return true
}

// awaitStart returns a service's last run. For one that has only just begun, it waits to see how that goes.
func (ownService) awaitStart(ctx context.Context, log string) (run serviceRun) {
	await(ctx, startTime, func() bool {
		run = LastRun(log)
		return run.Failure != "" || run.ready || time.Since(run.Started) > startTime
	})
	return run
}

// checkSetup ends `aipi-bridge setup`. It prints the steps that fail, or else the summary.
func checkSetup(ctx context.Context, settings *config.Settings, out io.Writer) error {
	plan, err := Target{Timeout: 15 * time.Second}.ownPlan(settings, "")
	if err != nil {
		return err
	}
	// A bridge that has just started needs a moment to connect to NATS.
	await(ctx, 3*time.Second, func() bool {
		status, err := plan.Bridge.Health(ctx)
		return err != nil || status == check.Healthy
	})
	report := check.Check(ctx, plan, func(step check.Finding) {
		if step.Status == check.Failed {
			fmt.Fprint(out, step)
		}
	})
	if !report.OK {
		return errors.New(report.Summary())
	}
	fmt.Fprintln(out, report.Summary())
	return nil
}

// machineSteps are the steps of a check that need no URL.
func machineSteps(settings *config.Settings, manager Manager) []check.Step {
	zone := check.Step{Name: "time zone", Run: func(ctx context.Context) (string, error) {
		status, err := monitor.FetchStatus(ctx, settings.AdminAddr)
		if err != nil {
			return "", check.Skip("could not ask the bridge's admin listener")
		}
		return "due dates follow " + status.TimeZone + status.Now.Format(", where it is Monday 15:04 (-07:00)"), nil
	}}
	if config.HasPackage() { // whose service is not set-up's
		return []check.Step{zone}
	}
	steps := []check.Step{bridgeService.checkStep(manager)}
	if hasTunnel(settings, manager) {
		steps = append(steps, tunnelService.checkStep(manager))
	}
	return append(steps, zone, check.Step{Name: "setup", Run: func(context.Context) (string, error) {
		if why := setupDue(settings, manager); why != "" {
			return "", &check.Problem{Cause: "setup_due", Detail: "`setup` is due: " + why + ".", Remedy: "Run `aipi-bridge setup`."}
		}
		return "no service is out of date", nil
	}})
}

// checkStep reads the log too, since a service that fails at every start often shows as running.
func (o ownService) checkStep(manager Manager) check.Step {
	return check.Step{Name: o.step, Run: func(ctx context.Context) (string, error) {
		if !o.isInstalled(manager) {
			return "", check.Skip("not installed; `aipi-bridge setup` installs it")
		}
		log := manager.LogPath(o.name)
		run := o.awaitStart(ctx, log)
		running, err := manager.Running(ctx, o.name)
		down := &check.Problem{Cause: "service_down", Detail: o.name + " is not running.", Remedy: "Correct any error, and run `aipi-bridge setup`. The log is " + log}
		switch {
		case run.Failure != "":
			down.Detail = o.name + " keeps failing (" + run.Failure + ")." + run.errorSentence()
		case err != nil:
			return "", check.Skip("could not ask the service manager: " + err.Error())
		case running:
			return "running, and logs to " + log, nil
		}
		return "", down
	}}
}
