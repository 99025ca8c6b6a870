package testbed

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// A Client makes plain HTTP requests to a bridge. It follows no redirect.
type Client struct {
	// Header goes with every request.
	Header http.Header
	HTTP   *http.Client

	t    testing.TB
	base string
}

// NewClient returns a client of the bridge at base that sends the token, if there is one.
func NewClient(t testing.TB, base, token string) *Client {
	c := &Client{t: t, base: base, Header: http.Header{}, HTTP: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	c.Header.Set("Content-Type", "application/json")
	c.Header.Set("Accept", "application/json, text/event-stream")
	c.Header.Set("MCP-Protocol-Version", Revision)
	if token != "" {
		c.Header.Set("Authorization", "Bearer "+token)
	}
	return c
}

// No connection is kept, so none outlives a test or belongs to a killed bridge.
// Certificates here are ones that a test made a moment ago.
var transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}

// A Response is a whole HTTP response.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Reason returns the reason of a refusal, or "" for any other body.
func (r Response) Reason() string {
	var refusal struct {
		Reason string `json:"reason"`
	}
	_ = json.Unmarshal([]byte(r.Body), &refusal)
	return refusal.Reason
}

// Want ends the test unless the response has this status, and this reason if one is given.
func (r Response) Want(t testing.TB, status int, reason string) Response {
	t.Helper()
	wrongReason := reason != "" && r.Reason() != reason
	if r.Status != status || wrongReason {
		t.Fatalf("got %d %s, want %d %s", r.Status, r.Body, status, reason)
	}
	return r
}

// Ping posts a ping to /mcp, whatever comes of it.
func (c *Client) Ping() Response {
	c.t.Helper()
	return c.Do(http.MethodPost, "/mcp", Request(1, "ping", "{}"))
}

// Do makes one request and reads all of the response.
func (c *Client) Do(method, path, body string) Response {
	c.t.Helper()
	response, err := c.Try(method, path, body)
	Check(c.t, err)
	return response
}

// Try is Do for a request that may get no response, or that runs in another goroutine.
func (c *Client) Try(method, path, body string) (Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}, err
}

func (c *Client) send(ctx context.Context, method, path, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.Header.Clone()
	request.Host = c.Header.Get("Host")
	return c.HTTP.Do(request)
}

// RPC posts a request to /mcp and returns its response.
func (c *Client) RPC(method, params string) Message {
	c.t.Helper()
	return c.post(Request(1, method, params))
}

// Call calls a tool over /mcp. The arguments are JSON text.
func (c *Client) Call(tool, arguments string) Result {
	c.t.Helper()
	return c.post(CallRequest(1, tool, arguments)).ToolResult(c.t)
}

func (c *Client) post(request string) Message {
	c.t.Helper()
	response := c.Do(http.MethodPost, "/mcp", request)
	if response.Status != http.StatusOK {
		c.t.Fatalf("POST /mcp: %d %s", response.Status, response.Body)
	}
	return ParseMessage(c.t, response.Body)
}

// Bearer is a transport that adds Token to each request, for clients other than Client.
type Bearer struct{ Next http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (b Bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+Token)
	return b.Next.RoundTrip(request)
}
