// Package check is the MCP client behind `aipi-bridge call`, `aipi-bridge check` and
// `aipi-bridge health`. It sends a credential only to the origin that it was given,
// and all that it returns is free of that credential and safe for a terminal.
package check

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	tokenVariable = "AIPI_BRIDGE_MCP_TOKEN"

	// maxMessage is four times the largest result that a bridge may be set to send.
	maxMessage = 1 << 20
)

// Options say which bridge to reach, and as whom.
type Options struct {
	// URL is the base URL or either endpoint.
	URL string
	// Token is not sent when the URL has a secret path.
	Token string
	// TokenRemedy says how to mend a Token that is refused, if the user did not choose it.
	TokenRemedy string
	// Local marks the listener of the bridge on this machine. No proxy is asked, and
	// its certificate, which is for the public name, is not checked.
	Local bool
	// Timeout bounds a call, or one step of a check.
	Timeout time.Duration
	// Version is this program's, for the bridge's log.
	Version string
}

// A Client talks to one bridge.
type Client struct {
	target      target
	token       string
	tokenRemedy string
	timeout     time.Duration
	name        implementation
	http        *http.Client
}

// New checks the options. It makes no request.
func New(options Options) (*Client, error) {
	target, err := parseTarget(options.URL)
	if err != nil {
		return nil, err
	}
	if options.Timeout <= 0 {
		return nil, errors.New("the timeout must be above zero, such as 15s")
	}
	transport := http.DefaultTransport
	if options.Local {
		transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	}
	c := &Client{
		target: target, tokenRemedy: options.TokenRemedy, timeout: options.Timeout,
		name: implementation{"bridge call", options.Version},
		http: &http.Client{
			Transport: retrying{transport},
			// Following a redirect would hand the credential to whoever it names.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if target.secret == "" {
		c.token = options.Token
	}
	return c, nil
}

// credentials are the headers that make a request the caller's.
func (c *Client) credentials() map[string]string {
	if c.token == "" {
		return map[string]string{}
	}
	return map[string]string{"Authorization": "Bearer " + c.token}
}

// A response is an HTTP response that has been read.
type response struct {
	*http.Response
	body []byte
}

func (c *Client) do(ctx context.Context, method string, to *url.URL, headers map[string]string, body []byte) (response, error) {
	raw, err := c.send(ctx, method, to, headers, body)
	if err != nil {
		return response{}, err
	}
	return read(raw)
}

func (c *Client) send(ctx context.Context, method string, to *url.URL, headers map[string]string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("User-Agent", c.name.Name)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	return c.http.Do(request)
}

func read(raw *http.Response) (response, error) {
	defer raw.Body.Close()
	body, err := io.ReadAll(io.LimitReader(raw.Body, maxMessage))
	return response{raw, body}, err
}

// retrying waits out a short rate limit, which a handshake alone can reach for a
// caller with a low one. A request refused with 429 did nothing, so it is safe to repeat.
type retrying struct{ http.RoundTripper }

func (p retrying) RoundTrip(request *http.Request) (*http.Response, error) {
	const longestWait = 2 // seconds
	refused, err := p.RoundTripper.RoundTrip(request)
	if err != nil || refused.StatusCode != http.StatusTooManyRequests {
		return refused, err
	}
	seconds, _ := strconv.Atoi(refused.Header.Get("Retry-After"))
	if seconds < 1 || seconds > longestWait {
		return refused, nil
	}
	refused.Body.Close()
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
	again := request.Clone(request.Context())
	if request.GetBody != nil {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return p.RoundTripper.RoundTrip(again)
}
