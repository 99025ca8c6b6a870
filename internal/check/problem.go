package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/outcome"
)

// A Problem is a failure with its likely cause.
type Problem struct {
	// Cause is one of the words that docs/troubleshooting.md lists.
	Cause  string
	Detail string
	Remedy string
}

func (p *Problem) Error() string { return p.Cause + ": " + p.Detail + " " + p.Remedy }

// causeNoToken is how a bridge answers a stranger.
const causeNoToken = "no_token"

// explain turns any error into a Problem that is safe to print.
func (c *Client) explain(err error) *Problem {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	p, known := errors.AsType[*Problem](err)
	switch {
	case known:
	case errors.Is(err, context.DeadlineExceeded):
		p = &Problem{"no_answer", "No answer came in time.",
			"If only /sse fails, turn off buffering and compression in the proxy (nginx: proxy_buffering off). " +
				"Otherwise look for a firewall or a stalled tunnel, and keep --timeout above the bridge's TIMEOUT."}
	default:
		p = &Problem{"unreachable", fmt.Sprintf("The connection to %s failed: %v.", c.address.base, err),
			"Start the bridge, and compare the URL's scheme, host and port with those of the bridge or its tunnel."}
	}
	return &Problem{p.Cause, c.safeLine(p.Detail), c.safeLine(p.Remedy)}
}

// unexpected explains a response that is not the one that the request should get.
func (c *Client) unexpected(r response) *Problem {
	var refusal struct {
		Reason outcome.Reason `json:"reason"`
		Remedy string         `json:"remedy"`
	}
	_ = json.Unmarshal(r.body, &refusal) // only a bridge's refusal has a reason
	detail := fmt.Sprintf("The bridge answered HTTP %d, %s.", r.StatusCode, refusal.Reason)
	remedy := cmp.Or(refusal.Reason.Remedy(), refusal.Remedy)
	if code := r.Header.Get("Ngrok-Error-Code"); code != "" {
		return &Problem{"unreachable", "ngrok answered with " + code + " in place of the bridge.",
			"Look that up at https://ngrok.com/docs/errors. The agent and the bridge must both be running."}
	}
	switch refusal.Reason {
	case "":
		return notABridge(fmt.Sprintf("The answer (HTTP %s, type %q) is not a bridge's.", r.Status, r.Header.Get("Content-Type")))
	case outcome.MissingToken:
		return &Problem{causeNoToken, "No token reached the bridge.",
			"Set AIPI_BRIDGE_MCP_TOKEN or pass --token-file, or leave out the URL of a bridge that is set up on this machine. A proxy must pass the Authorization header on."}
	case outcome.InvalidToken, outcome.ExpiredToken:
		return &Problem{"wrong_token", detail,
			cmp.Or(c.options.TokenRemedy, remedy+" This command takes it from a secret path, AIPI_BRIDGE_MCP_TOKEN or --token-file.")}
	}
	return &Problem{"refused", detail, remedy}
}

func notABridge(detail string) *Problem {
	return &Problem{"not_a_bridge", detail,
		"Check the URL's scheme, port and path, and that the bridge runs. A proxy must pass /sse, /messages and /mcp on unchanged, " +
			"with no login or redirect. If it adds a path, set PUBLIC_URL to the whole URL."}
}
