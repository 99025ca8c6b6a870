package probe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// A checker runs the steps of one check. A step whose ground has failed is skipped,
// so that one fault is reported once.
type checker struct {
	*Client
	report Report
	onStep func(Step)
}

// Check tests the deployment as a vendor would use it, and passes each step to
// onStep as it ends. It calls no tool that writes, and chat only when asked to.
func (c *Client) Check(ctx context.Context, withChat bool, onStep func(Step)) Report {
	k := &checker{Client: c, report: Report{URL: c.safeLine(c.target.String()), OK: true}, onStep: onStep}
	k.run(ctx, withChat)
	return k.report
}

func (k *checker) run(ctx context.Context, withChat bool) {
	var health string
	if k.step(ctx, "reachable", func(ctx context.Context) (detail string, err error) {
		health, detail, err = k.reach(ctx)
		return detail, err
	}) != nil {
		return
	}
	k.checkNATS(ctx, health)
	if p := k.step(ctx, "refuses strangers", k.refuseStrangers); p != nil && !k.report.BridgeUp {
		return
	}

	var open *stream
	var overSSE, overMCP *session
	p := k.step(ctx, "stream", func(ctx context.Context) (_ string, err error) {
		open, err = k.openStream(ctx)
		return "the first event arrives unbuffered", blameBuffering(err)
	})
	if p == nil {
		defer open.close()
		overSSE = k.handshake(ctx, transportSSE, open)
	} else {
		k.skip("handshake /sse", "there is no stream")
	}
	if p != nil && p.aboutCredential() {
		k.skip("handshake /mcp", "the credential is not accepted")
	} else {
		overMCP = k.handshake(ctx, transportMCP, streamable{k.Client})
	}

	s := cmp.Or(overSSE, overMCP)
	if k.target.transport == transportMCP {
		s = cmp.Or(overMCP, overSSE)
	}
	if s == nil {
		k.skip("catalogue", "no handshake succeeded")
		return
	}
	if offered := k.catalogue(ctx, s); offered != nil {
		k.tryTools(ctx, s, offered, withChat, health)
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
	k.report.Steps = append(k.report.Steps, step)
	k.onStep(step)
}

// reach returns the bridge's health, or "" when that is not published.
func (k *checker) reach(ctx context.Context) (health, detail string, err error) {
	health, err = k.health(ctx)
	if is[healthHidden](err) {
		return "", "a server answers, but not on /health", nil
	}
	k.report.BridgeUp = err == nil
	detail = k.target.String()
	if k.target.root.Scheme == "http" && !k.target.isLoopback() {
		detail += " (plain HTTP: the network can read the credential)"
	}
	return health, detail, err
}

func (k *checker) checkNATS(ctx context.Context, health string) {
	if health == "" {
		k.skip("NATS", "only /health tells")
		return
	}
	_ = k.step(ctx, "NATS", func(context.Context) (string, error) {
		if health == degraded {
			return "", &Problem{"nats_down", "The bridge is not connected to NATS.",
				"Start the broker, and check the bridge's NATS_URL and NATS credentials. Its log has the broker's answer."}
		}
		return "the bridge is connected to a broker", nil
	})
}

func (k *checker) refuseStrangers(ctx context.Context) (string, error) {
	for _, door := range []struct {
		method, route string
		body          []byte
	}{
		{http.MethodGet, transportSSE, nil},
		{http.MethodPost, transportMCP, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)},
	} {
		raw, err := k.send(ctx, door.method, k.target.open(door.route), nil, door.body)
		if err != nil {
			return "", err
		}
		if raw.StatusCode == http.StatusOK && (isStream(raw) || k.report.BridgeUp) {
			raw.Body.Close()
			return "", &Problem{"open_door", fmt.Sprintf("%s /%s succeeds without a credential.", door.method, door.route),
				"Take this URL offline now. The bridge never allows that, so a proxy adds a token for everyone, or this is another server."}
		}
		r, err := read(raw)
		if err != nil {
			return "", err
		}
		if _, fromBridge := r.refusal(); !fromBridge || r.StatusCode != http.StatusUnauthorized {
			return "", k.unexpected(r)
		}
		k.report.BridgeUp = true
	}
	return "HTTP 401 without a token, on /sse and /mcp", nil
}

// handshake returns nil when it fails.
func (k *checker) handshake(ctx context.Context, name string, over transport) *session {
	s := &session{transport: over}
	if k.step(ctx, "handshake /"+name, func(ctx context.Context) (string, error) {
		server, err := s.handshake(ctx, implementation{"bridge check", k.version})
		if name == transportSSE {
			err = blameBuffering(err)
		}
		return server, err
	}) != nil {
		return nil
	}
	return s
}

// catalogue returns nil when it fails.
func (k *checker) catalogue(ctx context.Context, s *session) (offered []string) {
	if k.step(ctx, "catalogue", func(ctx context.Context) (_ string, err error) {
		if offered, err = s.toolNames(ctx); err == nil && len(offered) == 0 {
			err = &Problem{"no_tools", "This caller is offered no tool.", "Give it some in the callers file, or ask for a token with a scope."}
		}
		return strings.Join(offered, ", "), err
	}) != nil {
		return nil
	}
	return offered
}
