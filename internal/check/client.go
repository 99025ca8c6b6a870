// Package check is the MCP client behind `aipi-bridge check`, `call` and `health`.
// It sends a credential only to the URL that it was given, and all that it returns
// is free of that credential and safe for a terminal.
package check

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxMessage is four times the largest result that a bridge may be set to send.
const maxMessage = 1 << 20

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
}

// A Client talks to one bridge.
type Client struct {
	Options
	address
	name string // in the bridge's log
}

// New checks the options. It makes no request.
func New(options Options) (*Client, error) {
	if options.Timeout <= 0 {
		return nil, errors.New("the timeout must be above zero, such as 15s")
	}
	address, err := parseAddress(options.URL)
	if address.secret != "" {
		options.Token = ""
		options.TokenRemedy = ""
	}
	return &Client{options, address, "aipi-bridge call"}, err
}

// anonymous returns a copy that has no credential.
func (c Client) anonymous() *Client {
	c.Token = ""
	c.secret = ""
	return &c
}

func (c *Client) fetch(ctx context.Context, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Mcp-Protocol-Version", revision)
	response, err := c.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	return readBody(response)
}

func readBody(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	return io.ReadAll(io.LimitReader(response.Body, maxMessage))
}

var localTransport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}

// RoundTrip sends every request, with the token. Any status but a success is an error,
// so no redirect is followed, which would hand the credential to whoever it names.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	transport := http.DefaultTransport
	if c.Local {
		transport = localTransport
	}
	request.Header.Set("User-Agent", c.name)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := transport.RoundTrip(request)
	if err == nil && shortRateLimit(response) > 0 {
		response.Body.Close()
		time.Sleep(shortRateLimit(response))
		request = request.Clone(request.Context()) // the transport may still be reading the first
		if request.GetBody != nil {
			request.Body, _ = request.GetBody() // it is in memory
		}
		response, err = transport.RoundTrip(request)
	}
	if err == nil && response.StatusCode > http.StatusAccepted {
		return nil, c.unexpected(response)
	}
	return response, err
}

// shortRateLimit returns the time after which to try again, or zero. A handshake alone can
// reach a low limit. A request that was refused with 429 did nothing, so it is safe to repeat.
func shortRateLimit(response *http.Response) time.Duration {
	const longestWait = 2 // seconds
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	if response.StatusCode != http.StatusTooManyRequests || seconds > longestWait {
		return 0
	}
	return time.Duration(seconds) * time.Second
}
