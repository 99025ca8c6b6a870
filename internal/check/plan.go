package check

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	Run  func(context.Context) (detail string, err error)
}

// A Skip says why a step found nothing out. It does not fail the check.
type Skip string

func (s Skip) Error() string { return string(s) }

// A checker is one run of a plan.
type checker struct {
	Plan
	report  Report
	out     io.Writer
	session *session // in which the tools are called: the first, which is with Bridge over /mcp
}

// Check tests a deployment as a vendor would use it, and prints each finding as it comes. It calls no
// tool that writes, and chat only when asked to. It ends with a summary, which is an error if a step failed.
func (p Plan) Check(ctx context.Context, out io.Writer) (Report, error) {
	k := checker{Plan: p, out: out, report: Report{URL: p.Bridge.safeLine(p.Bridge.url("")), OK: true}}
	k.runAll(ctx)
	if !k.report.OK {
		return k.report, errors.New("the check of " + k.report.URL + " failed: follow the first remedy")
	}
	fmt.Fprintln(out, k.report.summary())
	return k.report, nil
}

func (k *checker) runAll(ctx context.Context) {
	bridge := k.Bridge
	bridge.name = monitor.CheckClient
	for _, step := range k.Machine {
		k.run(ctx, bridge, step)
	}
	k.report.BridgeUp = k.run(ctx, bridge, Step{"reachable", bridge.reach})
	if !k.report.BridgeUp {
		return
	}
	// No credential is sent until the server has refused a stranger as a bridge does.
	ready := k.run(ctx, bridge,
		Step{"refuses strangers", bridge.refuseStrangers},
		Step{"NATS", k.askNATS},
		Step{"handshake /mcp", k.handshake(bridge, overMCP)})
	if ready {
		k.run(ctx, bridge, Step{"handshake /sse", k.handshake(bridge, overSSE)})
		k.report.BotArmyAnswers = k.tryTools(ctx)
	}
	if k.Tunnel != nil {
		k.tryTunnel(ctx)
	}
	// This comes last, since a request through the tunnel shows the bridge that it works again.
	k.run(ctx, bridge, Step{"parts", k.askParts})
}

// tryTunnel calls no tool, since each request counts against the tunnel's quota.
func (k *checker) tryTunnel(ctx context.Context) {
	tunnel := k.Tunnel
	tunnel.name = monitor.CheckClient
	reached := k.run(ctx, tunnel, Step{"tunnel reachable", k.reachTunnel})
	if !reached || tunnel.Token == "" {
		return
	}
	open := k.run(ctx, tunnel,
		Step{"tunnel handshake /mcp", k.handshake(tunnel, overMCP)},
		Step{"tunnel handshake /sse", k.handshake(tunnel, overSSE)})
	if open {
		k.report.Tunnel = tunnel.base
	}
}

// run takes steps that use this client. It stops at the first that fails, and reports whether none did.
func (k *checker) run(ctx context.Context, c *Client, steps ...Step) bool {
	for _, step := range steps {
		f := c.runStep(ctx, step)
		k.report.Steps = append(k.report.Steps, f)
		fmt.Fprint(k.out, f)
		if f.Status == Failed {
			k.report.OK = false
			return false
		}
	}
	return true
}

func (c *Client) runStep(ctx context.Context, step Step) Finding {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	start := time.Now()
	detail, err := step.Run(ctx)
	f := Finding{Name: step.Name, Status: Passed, Milliseconds: float64(time.Since(start).Microseconds()) / 1000}
	if skip, ok := errors.AsType[Skip](err); ok {
		f.Status = Skipped
		detail = string(skip)
	} else if err != nil {
		f.Status = Failed
		f.Problem = *c.explain(err)
		return f
	}
	f.Detail = c.safeLine(detail)
	return f
}
