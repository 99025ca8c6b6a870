package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
)

// reach also takes a bridge's refusal as an answer, since a proxy may keep /health private.
func (k *checker) reach(ctx context.Context) (string, error) {
	if _, err := k.health(ctx, "/health"); err != nil {
		return k.refuseStrangers(ctx)
	}
	if k.address.exposed {
		return k.address.base + " (plain HTTP: the network can read the credential)", nil
	}
	return k.address.base, nil
}

func (k *checker) refuseStrangers(ctx context.Context) (string, error) {
	stranger := k.anonymous()
	_, streamErr := stranger.subscribe(ctx).next()
	_, postErr := stranger.open(ctx, overMCP)
	if streamErr == nil || postErr == nil {
		return "", &Problem{"open_door", "/sse or /mcp serves a client that has no credential.",
			"Take this URL offline now. The bridge never allows that, so a proxy adds a token for everyone, or this is another server."}
	}
	for _, err := range []error{streamErr, postErr} {
		if k.explain(err).Cause != causeNoToken {
			return "", err
		}
	}
	return "a request without a token is refused, on /sse and /mcp", nil
}

// reachTunnel adds the agent's own words to a failure, since they name the cause.
func (k *checker) reachTunnel(agentError func() string) stepFunc {
	return func(ctx context.Context) (string, error) {
		if _, err := k.refuseStrangers(ctx); err != nil {
			p := k.explain(err)
			p.Detail += agentError()
			return "", p
		}
		return k.address.base + " refuses strangers", nil
	}
}

func (k *checker) askNATS(broker string) stepFunc {
	return func(ctx context.Context) (string, error) {
		ready, err := k.health(ctx, "/ready")
		switch {
		case err != nil:
			return "", Skip("/ready does not tell")
		case ready.Status != "ready":
			return "", &Problem{"nats_down", "The bridge is not connected to NATS. " + broker,
				"Start the broker, and check the bridge's NATS_URL and NATS credentials. Its log has the broker's answer."}
		}
		return "the bridge is connected to a broker", nil
	}
}

// askParts leaves the tunnel out if it has steps of its own, since the bridge's news of it can be old.
func (k *checker) askParts(tunnelTried bool) stepFunc {
	return func(ctx context.Context) (string, error) {
		h, err := k.health(ctx, "/health")
		parts := slices.DeleteFunc(h.Parts, func(part monitor.Part) bool { return tunnelTried && part == monitor.Tunnel })
		switch {
		case err != nil:
			return "", Skip("/health does not tell")
		case len(parts) == 0:
			return "the bridge reports no other fault", nil
		}
		p := &Problem{"degraded", fmt.Sprintf("The bridge serves, but these parts have failed: %s.", parts), "The status page has the detail."}
		if h.CallersLine > 0 {
			p.Detail += fmt.Sprintf(" The callers file has a mistake on line %d.", h.CallersLine)
		}
		for _, part := range parts {
			p.Remedy += " " + part.Remedy()
		}
		return "", p
	}
}

func (k *checker) handshake(endpoint string) stepFunc {
	return func(ctx context.Context) (string, error) {
		s, err := k.open(ctx, endpoint)
		switch {
		case err != nil:
			return "", err
		case len(s.tools) == 0:
			return "", &Problem{"refused", "This caller is offered no tool.", "Give it some with `aipi-bridge token set NAME --tools A,B`, or ask for a token with a scope."}
		case endpoint == overMCP:
			k.session = s
		}
		return strings.Join(s.tools, ", "), nil
	}
}

type testCall struct {
	tool      string
	arguments Arguments
}

// tryTools reports whether Bot Army was asked, and answered every call. The answers stay
// out of the report, which gets pasted where tasks should not be.
func (k *checker) tryTools(ctx context.Context, withChat bool) bool {
	calls := []testCall{
		{"gtd_task_list", Arguments{"limit": {"1"}}},
		{"gtd_task_search", Arguments{"query": {"connection test"}, "limit": {"1"}}},
		{"internal_docs_query", Arguments{"query": {"health check"}, "limit": {"1"}}},
		{"random_roll", Arguments{"notation": {"1d6"}}},
	}
	if withChat {
		calls = append(calls, testCall{"bridge_chat", Arguments{"query": {"This is a connection test. Change nothing, and answer in a few words."}}})
	}
	calls = slices.DeleteFunc(calls, func(call testCall) bool { return !slices.Contains(k.session.tools, call.tool) })
	answered := len(calls) > 0
	for _, call := range calls {
		passed := k.run(ctx, Step{call.tool, func(ctx context.Context) (string, error) {
			result, err := k.session.call(ctx, call.tool, call.arguments)
			// A failure's text starts with its outcome. A slow chat has still taken the question.
			if result.IsError && !strings.HasPrefix(result.Text, string(outcome.StillWorking)) {
				return "", &Problem{"tool_failed", result.Text,
					"Start or mend the bot behind this tool, and read its log. If it is only slow, raise TIMEOUT. " +
						"If no tool answers, start Bot Army's bridge responder, and point NATS_URL at its production broker (port 4222, not 4223) as a user that may subscribe to its inbox."}
			}
			return "Bot Army answers", err
		}})
		answered = answered && passed
	}
	return answered
}
