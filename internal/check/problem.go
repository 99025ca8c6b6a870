package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/outcome"
)

// A Problem is a failure with its likely cause.
type Problem struct {
	Cause  string `json:"cause,omitempty"` // one of the words that docs/troubleshooting.md lists
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func (p *Problem) Error() string { return p.Cause + ": " + p.Detail + " " + p.Remedy }

// and returns a copy with one more sentence in its detail.
func (p Problem) and(sentence string) *Problem {
	p.Detail += " " + sentence
	return &p
}

const wrongToken = "wrong_token"

// The answers of a bridge that a step looks for.
var (
	errNoToken = &Problem{"no_token", "No token reached the bridge.",
		"Set AIPI_BRIDGE_MCP_TOKEN or pass --token-file, or leave out the URL of a bridge that is set up on this machine. A proxy must pass the Authorization header on."}
	errNATSDown = &Problem{"nats_down", "The bridge is not connected to NATS.",
		"Start the broker, and check the bridge's NATS_URL and NATS credentials. Its log has the broker's answer."}
)

// explain turns any error into a Problem that is safe to print.
func (c *Client) explain(err error) *Problem {
	if withURL, ok := errors.AsType[*url.Error](err); ok { // the URL may hold a secret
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
		p = &Problem{"unreachable", fmt.Sprintf("The connection to %s failed: %v.", c.base, err),
			"Start what serves that URL: the bridge, or the tunnel or proxy in front of it. If that runs, compare the URL's scheme, host and port with its own."}
	}
	return &Problem{p.Cause, c.safeLine(p.Detail), c.safeLine(p.Remedy)}
}

// unexpected reads and explains a response that is not the one that the request should get.
func (c *Client) unexpected(response *http.Response) error {
	var answer struct {
		Status string         `json:"status"` // of /ready
		Reason outcome.Reason `json:"reason"` // of a refusal
		Remedy string         `json:"remedy"`
	}
	body, _ := readBody(response)     // the status tells, even if the body is cut short
	_ = json.Unmarshal(body, &answer) // only a bridge's has those members
	detail := fmt.Sprintf("The bridge answered HTTP %d, %s.", response.StatusCode, answer.Reason)
	remedy := cmp.Or(answer.Reason.Remedy(), answer.Remedy)
	ngrokCode := response.Header.Get("Ngrok-Error-Code")
	switch {
	case ngrokCode != "":
		return &Problem{"unreachable", "ngrok answered with " + ngrokCode + " in place of the bridge.",
			"Look that up at https://ngrok.com/docs/errors. The agent and the bridge must both be running."}
	case answer.Status == "degraded":
		return errNATSDown
	case answer.Reason == "":
		return notABridge(fmt.Sprintf("The answer (HTTP %s, type %q) is not a bridge's.", response.Status, response.Header.Get("Content-Type")))
	case answer.Reason == outcome.MissingToken:
		return errNoToken
	case answer.Reason == outcome.InvalidToken, answer.Reason == outcome.ExpiredToken:
		return &Problem{wrongToken, detail,
			cmp.Or(c.TokenRemedy, remedy+" This command takes it from a secret path, AIPI_BRIDGE_MCP_TOKEN or --token-file.")}
	}
	return &Problem{"refused", detail, remedy}
}

func notABridge(detail string) *Problem {
	return &Problem{"not_a_bridge", detail,
		"Check the URL's scheme, port and path, and that the bridge runs. A proxy must pass /sse, /messages and /mcp on unchanged, " +
			"with no login or redirect. If it adds a path, set PUBLIC_URL to the whole URL."}
}
