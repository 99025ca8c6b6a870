// Package check is the MCP client behind `aipi-bridge check`, `call` and `health`.
// It sends a credential only to the URL that it was given, and all that it returns
// is free of that credential and safe for a terminal.
package check

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"strconv"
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
	// Version is this program's, for the bridge's log.
	Version string
}

// A Client talks to one bridge.
type Client struct {
	options Options
	address address
	name    string // in the bridge's log
	network http.RoundTripper
}

// New checks the options. It makes no request.
func New(options Options) (*Client, error) {
	address, err := parseAddress(options.URL)
	if err != nil {
		return nil, err
	}
	if options.Timeout <= 0 {
		return nil, errors.New("the timeout must be above zero, such as 15s")
	}
	if address.secret != "" {
		options.Token = ""
		options.TokenRemedy = ""
	}
	c := &Client{options, address, "aipi-bridge call", http.DefaultTransport}
	if options.Local {
		c.network = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	}
	return c, nil
}

// anonymous returns a copy that has no credential.
func (c Client) anonymous() *Client {
	c.options.Token = ""
	c.address.secret = ""
	return &c
}

// httpClient follows no redirect, which would hand the credential to whoever it names.
func (c *Client) httpClient() *http.Client {
	return &http.Client{
		Transport:     c,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// RoundTrip adds the token, and waits out a short rate limit, which a handshake alone
// can reach. A request that was refused with 429 did nothing, so it is safe to repeat.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	const longestWait = 2 // seconds
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", c.name)
	if c.options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	response, err := c.network.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	if seconds < 1 || seconds > longestWait {
		return response, nil
	}
	response.Body.Close()
	time.Sleep(time.Duration(seconds) * time.Second)
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // it is in memory
	}
	return c.network.RoundTrip(request)
}

// A response is an HTTP response that has been read.
type response struct {
	*http.Response
	body []byte
}

func (c *Client) fetch(ctx context.Context, method, url string, body []byte) (response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	request.Header = http.Header{
		"Accept":               {"application/json, text/event-stream"},
		"Content-Type":         {"application/json"},
		"Mcp-Protocol-Version": {revision},
	}
	raw, err := c.httpClient().Do(request)
	if err != nil {
		return response{}, err
	}
	return read(raw)
}

func read(raw *http.Response) (response, error) {
	defer raw.Body.Close()
	body, err := io.ReadAll(io.LimitReader(raw.Body, maxMessage))
	return response{raw, body}, err
}
