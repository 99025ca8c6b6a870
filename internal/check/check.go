package check

import (
	"context"
	"errors"
	"time"

	"aipibridge/internal/monitor"
)

// A Plan says what a check covers.
type Plan struct {
	// Machine holds the steps that ask this machine. They come first.
	Machine []Step
	Bridge  *Client
	// Broker is a sentence that names the broker's address, where that is known.
	Broker string
	// Chat also puts a question to bridge_chat.
	Chat bool
	// Tunnel reaches the same bridge by its public URL. It may be nil.
	Tunnel *Client
	// AgentError returns a sentence with the last error of the tunnel's agent, or "". Tunnel needs it.
	AgentError func() string
}

// A Step finds one thing out. Its error is a Skip, a Problem, or the network's.
type Step struct {
	Name string
	Run  stepFunc
}

type stepFunc = func(context.Context) (detail string, err error)

// A Skip says why a step found nothing out. It does not fail the check.
type Skip string

func (s Skip) Error() string { return string(s) }

// Check tests a deployment as a vendor would use it, and passes each finding to show.
// It calls no tool that writes, and chat only when asked to.
func Check(ctx context.Context, plan Plan, show func(Finding)) Report {
	report := &Report{URL: plan.Bridge.safeLine(plan.Bridge.address.url("")), OK: true}
	bridge := newChecker(plan.Bridge, "", report, show)
	for _, step := range plan.Machine {
		bridge.run(ctx, step)
	}
	report.BridgeUp = bridge.run(ctx, Step{"reachable", bridge.reach})
	if !report.BridgeUp {
		return *report
	}
	// No credential is sent until the server has refused a stranger as a bridge does.
	ready := bridge.run(ctx,
		Step{"refuses strangers", bridge.refuseStrangers},
		Step{"NATS", bridge.askNATS(plan.Broker)},
		Step{"handshake /mcp", bridge.handshake(overMCP)})
	if ready {
		bridge.run(ctx, Step{"handshake /sse", bridge.handshake(overSSE)})
		report.BotArmyAnswers = bridge.tryTools(ctx, plan.Chat)
	}
	if plan.Tunnel != nil {
		// No tool is called here, since each request counts against the tunnel's quota.
		tunnel := newChecker(plan.Tunnel, "tunnel ", report, show)
		reached := tunnel.run(ctx, Step{"reachable", tunnel.reachTunnel(plan.AgentError)})
		open := reached && tunnel.options.Token != "" && tunnel.run(ctx,
			Step{"handshake /mcp", tunnel.handshake(overMCP)},
			Step{"handshake /sse", tunnel.handshake(overSSE)})
		if open {
			report.Tunnel = tunnel.address.base
		}
	}
	// This comes last, since a request through the tunnel shows the bridge that it works again.
	bridge.run(ctx, Step{"parts", bridge.askParts(plan.Tunnel != nil)})
	return *report
}

// A checker runs the steps at one URL.
type checker struct {
	Client
	prefix  string // of its steps' names
	report  *Report
	show    func(Finding)
	session *session // over /mcp, once that handshake has passed
}

func newChecker(c *Client, prefix string, report *Report, show func(Finding)) *checker {
	k := &checker{*c, prefix, report, show, nil}
	k.name = monitor.CheckClient
	return k
}

// run stops at the first step that fails, and reports whether none did.
func (k *checker) run(ctx context.Context, steps ...Step) bool {
	for _, step := range steps {
		start := time.Now()
		stepCtx, cancel := context.WithTimeout(ctx, k.options.Timeout)
		detail, err := step.Run(stepCtx)
		cancel()
		f := Finding{Name: k.prefix + step.Name, Status: Passed, Milliseconds: float64(time.Since(start).Microseconds()) / 1000}
		if skip, ok := errors.AsType[Skip](err); ok {
			f.Status = Skipped
			detail = string(skip)
		} else if err != nil {
			p := k.explain(err)
			f.Status = Failed
			f.Cause = p.Cause
			f.Remedy = p.Remedy
			detail = p.Detail
		}
		f.Detail = k.safeLine(detail)
		k.report.Steps = append(k.report.Steps, f)
		k.show(f)
		if f.Status == Failed {
			k.report.OK = false
			return false
		}
	}
	return true
}
