package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
)

// reach also takes a bridge's refusal as an answer, since a proxy may keep /health private.
func (c *Client) reach(ctx context.Context) (string, error) {
	if _, err := c.health(ctx, "/health"); err != nil {
		return c.refuseStrangers(ctx)
	}
	if c.exposed {
		return c.base + " (plain HTTP: the network can read the credential)", nil
	}
	return c.base, nil
}

func (c *Client) refuseStrangers(ctx context.Context) (string, error) {
	_, streamErr := c.anonymous().subscribe(ctx).next()
	_, postErr := c.anonymous().open(ctx, overMCP)
	switch {
	case streamErr == nil || postErr == nil:
		return "", &Problem{"open_door", "/sse or /mcp serves a client that has no credential.",
			"Take this URL offline now. The bridge never allows that, so a proxy adds a token for everyone, or this is another server."}
	case !errors.Is(streamErr, errNoToken):
		return "", streamErr
	case !errors.Is(postErr, errNoToken):
		return "", postErr
	}
	return c.base + " refuses a request without a token, on /sse and /mcp", nil
}

// reachTunnel adds the agent's own words to a failure, since they name the cause.
func (k *checker) reachTunnel(ctx context.Context) (string, error) {
	detail, err := k.Tunnel.refuseStrangers(ctx)
	if err != nil {
		return "", k.Tunnel.explain(err).and(k.AgentError())
	}
	return detail, nil
}

func (k *checker) askNATS(ctx context.Context) (string, error) {
	ready, err := k.Bridge.health(ctx, "/ready")
	switch {
	case errors.Is(err, errNATSDown):
		return "", errNATSDown.and(k.Broker)
	case ready.Status != "ready":
		return "", Skip("/ready does not tell")
	}
	return "the bridge is connected to a broker", nil
}

func (k *checker) askParts(ctx context.Context) (string, error) {
	h, err := k.Bridge.health(ctx, "/health")
	// The tunnel's own steps know better than the bridge, whose news of it can be old.
	parts := slices.DeleteFunc(h.Parts, func(part monitor.Part) bool { return k.Tunnel != nil && part == monitor.Tunnel })
	switch {
	case err != nil:
		return "", Skip("/health does not tell")
	case len(parts) == 0:
		return "the bridge reports no other fault", nil
	}
	return "", degraded(h, parts...)
}

func degraded(h monitor.Health, parts ...monitor.Part) *Problem {
	p := &Problem{"degraded", fmt.Sprintf("The bridge serves, but these parts have failed: %s.", parts), "The status page has the detail."}
	if h.CallersLine > 0 {
		p.Detail += fmt.Sprintf(" The callers file has a mistake on line %d.", h.CallersLine)
	}
	for _, part := range parts {
		p.Remedy += " " + part.Remedy()
	}
	return p
}

func (k *checker) handshake(c *Client, endpoint string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		s, err := c.open(ctx, endpoint)
		if err != nil {
			return "", k.blameCallersFile(ctx, err)
		}
		if len(s.tools) == 0 {
			return "", &Problem{"refused", "This caller is offered no tool.", "Give it some with `aipi-bridge token set NAME --tools A,B`, or ask for a token with a scope."}
		}
		k.session = cmp.Or(k.session, s)
		return strings.Join(s.tools, ", "), nil
	}
}

// blameCallersFile replaces the refusal of a token while that file has a mistake, which a new token would not mend.
func (k *checker) blameCallersFile(ctx context.Context, err error) error {
	if k.Bridge.explain(err).Cause != wrongToken {
		return err
	}
	h, _ := k.Bridge.health(ctx, "/health") // one that does not tell names no part
	if !slices.Contains(h.Parts, monitor.CallersFile) {
		return err
	}
	return degraded(h, monitor.CallersFile)
}

var testCalls = []struct{ tool, arguments string }{
	{"gtd_task_list", `{"limit":1}`},
	{"gtd_task_search", `{"query":"connection test","limit":1}`},
	{"internal_docs_query", `{"query":"health check","limit":1}`},
	{"random_roll", `{"notation":"1d6"}`},
	{"bridge_chat", `{"query":"This is a connection test. Change nothing, and answer in a few words."}`},
}

// tryTools reports whether Bot Army was asked, and answered every call. The answers stay
// out of the report, which gets pasted where tasks should not be.
func (k *checker) tryTools(ctx context.Context) bool {
	var answered []bool
	for _, call := range testCalls {
		wanted := k.Chat || call.tool != "bridge_chat"
		if !wanted || !slices.Contains(k.session.tools, call.tool) {
			continue
		}
		passed := k.run(ctx, k.Bridge, Step{call.tool, func(ctx context.Context) (string, error) {
			result, err := k.session.call(ctx, call.tool, call.arguments)
			// A failure's text starts with its outcome. A slow chat has still taken the question.
			if result.isError && !strings.HasPrefix(result.Text, string(outcome.StillWorking)) {
				return "", &Problem{"tool_failed", result.Text,
					"Start or mend the bot behind this tool, and read its log. If it is only slow, raise TIMEOUT. " +
						"If no tool answers, start Bot Army's bridge responder, and point NATS_URL at its production broker (port 4222, not 4223) as a user that may subscribe to its inbox."}
			}
			return "Bot Army answers", err
		}})
		answered = append(answered, passed)
	}
	return answered != nil && !slices.Contains(answered, false)
}
