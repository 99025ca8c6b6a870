package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"aipibridge/internal/app"
	"aipibridge/internal/check"
	"aipibridge/internal/config"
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
func (o ownService) awaitStart(ctx context.Context, log string) (run serviceRun) {
	await(ctx, startTime, func() bool {
		run = LastRun(log)
		return run.Failure != "" || run.Logged(o.ready) || time.Since(run.Started) > startTime
	})
	return run
}

// awaitNATS gives a bridge that has just started a moment to connect.
func awaitNATS(ctx context.Context, bridge *check.Client) {
	await(ctx, 3*time.Second, func() bool {
		status, err := bridge.Health(ctx)
		return err != nil || status == check.Healthy
	})
}

var ngrokCode = regexp.MustCompile(`ERR_NGROK_\d+`)

// checkStep reads the log too, since a service that fails at every start often shows as running.
func (o ownService) checkStep(manager Manager) check.Service {
	if !o.isInstalled(manager) {
		return check.Service{Name: o.step}
	}
	return check.Service{Name: o.step, Check: func(ctx context.Context) (string, error) {
		log := manager.LogPath(o.name)
		run := o.awaitStart(ctx, log)
		stuck := run.Failure != "" || !run.Started.IsZero() && !run.Logged(o.ready)
		if codes := ngrokCode.FindAllString(strings.Join(run.Lines, "\n"), -1); o == tunnelService && stuck && codes != nil {
			return "", check.NgrokProblem(codes[len(codes)-1])
		}
		running, _ := manager.Running(ctx, o.name)
		switch {
		case run.Failure != "":
			return "", &check.Problem{Cause: "service_failed", Detail: o.describeFailure(run), Remedy: "Correct that, and run `aipi-bridge setup`. The log is " + log}
		case !running:
			return "", &check.Problem{Cause: "service_stopped", Detail: "The service " + o.name + " is not running.", Remedy: "Run `aipi-bridge setup`. The log is " + log}
		}
		return "running, and logs to " + log, nil
	}}
}

// describeFailure leaves out the agent's own lines, since ngrok's errors can quote the authtoken.
func (o ownService) describeFailure(run serviceRun) string {
	var last string
	if o == bridgeService && len(run.Lines) > 0 {
		last = " Its last line: " + run.Lines[len(run.Lines)-1]
	}
	return "The service keeps failing (" + run.Failure + ")." + last
}

// checkSetup ends `aipi-bridge setup`. It prints the steps that fail, and then returns an error. Otherwise it prints the summary.
func checkSetup(ctx context.Context, settings *config.Settings, out io.Writer) error {
	plan, err := ownPlan(settings, check.Options{Timeout: checkTimeout, Version: app.Version})
	if err != nil {
		return err
	}
	awaitNATS(ctx, plan.Bridge)
	report := check.Check(ctx, plan, func(step check.Step) {
		if step.Status == check.Failed {
			fmt.Fprint(out, step)
		}
	})
	if !report.OK {
		return errors.New(report.Verdict())
	}
	fmt.Fprintln(out, report.Verdict())
	return nil
}
