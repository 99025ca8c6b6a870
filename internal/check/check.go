package check

import (
	"context"
	"time"

	"aipibridge/internal/monitor"
)

// A Plan says what a check covers, in its order.
type Plan struct {
	Services []Service
	Bridge   *Client
	// Chat also puts a question to bridge_chat.
	Chat bool
	// Tunnel reaches the same bridge by its public URL. It may be nil.
	Tunnel *Client
}

// A Service is a step that asks this machine, not the bridge.
type Service struct {
	Name string
	// Check is nil for a service that is not installed.
	Check func(context.Context) (detail string, err error)
}

// Check tests a deployment as a vendor would use it, and passes each step to
// onStep as it ends. It calls no tool that writes, and chat only when asked to.
func Check(ctx context.Context, plan Plan, onStep func(Step)) Report {
	report := &Report{URL: plan.Bridge.safeLine(plan.Bridge.target.String()), OK: true}
	k := newChecker(plan.Bridge, "", report, onStep)
	for _, service := range plan.Services {
		if service.Check == nil {
			k.skip(service.Name, "not installed")
		} else {
			_ = k.step(ctx, service.Name, service.Check)
		}
	}
	k.checkBridge(ctx, plan.Chat)
	report.BridgeUp = k.bridgeUp

	switch {
	case plan.Tunnel == nil:
	case !k.bridgeUp:
		k.skip("tunnel", "there is no bridge behind it")
	default:
		newChecker(plan.Tunnel, "tunnel ", report, onStep).checkTunnel(ctx)
	}
	return *report
}

// A checker runs the steps at one URL. A step that depends on a failed one is
// skipped, so that one fault is reported once.
type checker struct {
	*Client
	prefix string // of its steps' names
	report *Report
	onStep func(Step)

	// What the steps so far have learnt.
	bridgeUp  bool
	reported  health
	natsDown  bool
	usesOAuth bool
}

func newChecker(c *Client, prefix string, report *Report, onStep func(Step)) *checker {
	named := *c
	named.name.Name = monitor.CheckClient
	return &checker{Client: &named, prefix: prefix, report: report, onStep: onStep}
}

func (k *checker) checkBridge(ctx context.Context, withChat bool) {
	if k.step(ctx, "reachable", k.reach) != nil {
		return
	}
	k.checkParts(ctx)
	if k.step(ctx, "refuses strangers", k.refuseStrangers) != nil && !k.bridgeUp {
		return
	}
	if k.usesOAuth {
		_ = k.step(ctx, "OAuth issuer", k.checkIssuer)
	}
	k.connect(ctx, func(s *session, offered []string) { k.tryTools(ctx, s, offered, withChat) })
}

// checkTunnel sends its credential only to a server that has refused as a bridge does.
// It calls no tool, since each request counts against the tunnel's quota.
func (k *checker) checkTunnel(ctx context.Context) {
	switch {
	case k.step(ctx, "reachable", k.reach) != nil:
	case k.token == "":
		k.skip("stream", "there is no credential for this URL")
	case k.step(ctx, "refuses strangers", k.refuseStrangers) == nil:
		k.connect(ctx, func(*session, []string) { k.report.Tunnel = k.target.String() })
	}
}

// step times one step and records it. It returns the problem, if there was one.
func (k *checker) step(ctx context.Context, name string, try func(context.Context) (detail string, err error)) *Problem {
	if ctx.Err() != nil && !k.report.OK {
		return k.explain(ctx.Err()) // interrupted, and an earlier step says so
	}
	ctx, cancel := context.WithTimeout(ctx, k.timeout)
	defer cancel()
	start := time.Now()
	detail, err := try(ctx)
	step := Step{Name: name, Status: Passed, Milliseconds: float64(time.Since(start).Microseconds()) / 1000, Detail: k.safeLine(detail)}
	var p *Problem
	if err != nil {
		p = k.explain(err)
		step.Status, step.Cause, step.Detail, step.Remedy = Failed, p.Cause, p.Detail, p.Remedy
		k.report.OK = false
	}
	k.record(step)
	return p
}

func (k *checker) skip(name, why string) { k.record(Step{Name: name, Status: Skipped, Detail: why}) }

func (k *checker) record(step Step) {
	step.Name = k.prefix + step.Name
	k.report.Steps = append(k.report.Steps, step)
	k.onStep(step)
}
