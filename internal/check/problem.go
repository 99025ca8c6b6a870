package check

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/outcome"
)

// A Problem is a failure with its likely cause.
type Problem struct {
	// Cause is one of a fixed set of words, for scripts and for docs/troubleshooting.md.
	Cause  string `json:"cause"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy"`
}

func (p *Problem) Error() string { return p.Cause + ": " + p.Detail + " " + p.Remedy }

func (p *Problem) aboutCredential() bool {
	return slices.Contains([]string{causeNoToken, causeTokenStripped, causeWrongToken, causeExpiredToken}, p.Cause)
}

// explain turns any error into a Problem that is safe to print.
func (c *Client) explain(err error) *Problem {
	p, known := errors.AsType[*Problem](err)
	if !known {
		p = connectionProblem(err)
	}
	return &Problem{Cause: p.Cause, Detail: c.safeLine(p.Detail), Remedy: c.safeLine(p.Remedy)}
}

func connectionProblem(err error) *Problem {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	switch {
	case errors.Is(err, context.Canceled):
		return &Problem{"interrupted", "The command was stopped.", "Run it again."}
	case is[*net.DNSError](err):
		return &Problem{"unknown_host", fmt.Sprintf("The host's name does not resolve (%v).", err),
			"Compare it with the domain that the tunnel serves."}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &Problem{"connection_refused", "Nothing listens on that port.",
			"Start the bridge with `aipi-bridge setup` or `aipi-bridge serve`, and compare the URL with its HOST and PORT (127.0.0.1 and 39895 by default)."}
	case is[*tls.CertificateVerificationError](err):
		return &Problem{"bad_certificate", fmt.Sprintf("The certificate is not trusted (%v).", err),
			"Vendors refuse it too: serve a current certificate for this name. To trust a private authority here, set SSL_CERT_FILE."}
	case errors.Is(err, http.ErrSchemeMismatch):
		return &Problem{"wrong_scheme", "The port speaks plain HTTP.", "Use http:// in the URL."}
	case errors.Is(err, context.DeadlineExceeded):
		return &Problem{"no_answer", "No answer came in time.",
			"Look for a firewall that drops packets or a stalled tunnel. If the bridge's TIMEOUT is longer than --timeout, raise that."}
	}
	return &Problem{"connection_failed", fmt.Sprintf("The connection failed (%v).", err),
		"Check that the URL's scheme and port are the bridge's, and read the logs of the bridge and the tunnel."}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// A refusal is the body with which a bridge says no.
type refusal struct {
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

func (r response) refusal() (refusal, bool) {
	var refused refusal
	err := json.Unmarshal(r.body, &refused)
	return refused, err == nil && refused.Reason != ""
}

// The causes that the code acts on, besides printing them.
const (
	causeNotABridge    = "not_a_bridge"
	causeBridgeDown    = "bridge_down"
	causeBlocked       = "blocked_by_proxy"
	causeIssuer        = "issuer_broken"
	causeRefused       = "refused"
	causeNoToken       = "no_token"
	causeTokenStripped = "token_stripped"
	causeExpiredToken  = "expired_token"
	causeWrongToken    = "wrong_token"
	causeProtocolError = "protocol_error"
)

// unexpected explains a response that is not the one the request should get.
func (c *Client) unexpected(r response) *Problem {
	if refused, ok := r.refusal(); ok {
		return c.refused(r.StatusCode, refused)
	}
	if code := r.Header.Get("Ngrok-Error-Code"); code != "" {
		return NgrokProblem(code)
	}
	status := fmt.Sprintf("HTTP %d", r.StatusCode)
	switch {
	case r.StatusCode/100 == 3:
		return &Problem{"redirect", fmt.Sprintf("The server answered %s, redirecting to %s.", status, origin(r)),
			"The bridge never redirects, and clients lose their token on one. Use the final URL (often https://), or take the login page off these routes."}
	case r.StatusCode == http.StatusBadRequest && strings.Contains(string(r.body), "HTTPS"):
		return &Problem{"wrong_scheme", "The port speaks HTTPS.", "Use https:// in the URL."}
	case r.StatusCode >= http.StatusBadGateway && r.StatusCode <= http.StatusGatewayTimeout:
		return &Problem{causeBridgeDown, "A proxy answered " + status + ": it cannot reach the bridge.",
			"Start the bridge, and point the proxy at its HOST and PORT."}
	case r.StatusCode == http.StatusUnauthorized || r.StatusCode == http.StatusForbidden || r.StatusCode == http.StatusTooManyRequests:
		return &Problem{causeBlocked, "Something in front of the bridge answered " + status + ".",
			"Look at the proxy's login, address and rate rules: the bridge's own refusals carry a reason."}
	}
	return &Problem{causeNotABridge, fmt.Sprintf("The answer (%s, type %q) is not a bridge's.", status, r.Header.Get("Content-Type")),
		"Check the URL's port and path, and that the proxy passes /sse, /messages and /mcp on to the bridge's public port."}
}

// origin names where a redirect leads, leaving out the path, which may hold a secret.
func origin(r response) string {
	to, err := r.Location()
	if err != nil {
		return "nowhere"
	}
	return to.Scheme + "://" + to.Host
}

func (c *Client) refused(status int, r refusal) *Problem {
	detail := fmt.Sprintf("The bridge answered HTTP %d, %s.", status, r.Reason)
	reason := outcome.Reason(r.Reason)
	switch {
	case reason.Remedy() == "": // a later release's
		return &Problem{causeRefused, detail, r.Remedy}
	case reason == outcome.MissingToken && c.token == "":
		return &Problem{causeNoToken, "No token is set for this URL.",
			"Set " + tokenVariable + " or " + tokenVariable + "_FILE. After `aipi-bridge setup`, you can leave out the URL instead."}
	case reason == outcome.MissingToken:
		return &Problem{causeTokenStripped, "The token was sent, but did not reach the bridge.", "Have the proxy pass the Authorization header on."}
	case reason == outcome.InvalidToken && c.token != "" && c.tokenRemedy == "":
		return &Problem{causeWrongToken, detail + " The token came from " + tokenVariable + " or its file.", reason.Remedy()}
	case reason == outcome.InvalidToken:
		return &Problem{causeWrongToken, detail, cmp.Or(c.tokenRemedy, reason.Remedy())}
	case reason == outcome.ExpiredToken:
		return &Problem{causeExpiredToken, detail, cmp.Or(c.tokenRemedy, reason.Remedy())}
	case reason == outcome.NoRoute:
		return &Problem{"wrong_path", detail, reason.Remedy() + " Leave out any other path, or set PUBLIC_URL to it."}
	}
	return &Problem{causeRefused, detail, reason.Remedy()}
}

func malformed(what string) *Problem {
	return &Problem{causeNotABridge, what, "Check that the URL is the bridge's, and that no proxy rewrites its responses."}
}
