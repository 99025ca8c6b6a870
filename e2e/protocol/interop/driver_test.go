//go:build external

// Package interop runs the built bridge against the official MCP clients and the
// conformance suite. .ci/interop installs them.
package interop

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	stdjson "encoding/json" // the Go client's types are written for it
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"aipibridge/e2e/testbed"
)

// An order is one step for a client to take: connect, list, call or close.
type order struct {
	Do string `json:"do"`

	Transport string            `json:"transport,omitzero"`
	Revision  string            `json:"revision,omitzero"`
	URL       string            `json:"url,omitzero"`
	Token     string            `json:"token,omitzero"`
	Command   string            `json:"command,omitzero"`
	Env       map[string]string `json:"env,omitzero"`
	Resumes   bool              `json:"resumes,omitzero"` // TypeScript only

	Name         string         `json:"name,omitzero"`
	Arguments    jsontext.Value `json:"arguments,omitzero"`
	WantProgress bool           `json:"wantProgress,omitzero"`
	Timeout      int            `json:"timeout,omitzero"` // in milliseconds; TypeScript only
}

// A reply is what the client made of the bridge's answer.
type reply struct {
	Revision   string         `json:"revision"`
	Tools      []string       `json:"tools"`
	Result     jsontext.Value `json:"result"`
	Progress   int            `json:"progress"`
	Error      string         `json:"error"`
	Complaints []string       `json:"complaints"` // errors that the client reported and went on from
}

// A driver has a client carry out an order.
type driver func(*testing.T, order) reply

// startDriver runs a script that takes orders on its input and trusts the certificate, if there is one.
func startDriver(t *testing.T, certFile string, command ...string) driver {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "NODE_EXTRA_CA_CERTS=" + certFile, "SSL_CERT_FILE=" + certFile}
	cmd.Stderr = t.Output()
	orders, err := cmd.StdinPipe()
	testbed.Check(t, err)
	out, err := cmd.StdoutPipe()
	testbed.Check(t, err)
	testbed.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	replies := bufio.NewReader(out)

	return func(t *testing.T, o order) (r reply) {
		t.Helper()
		defer time.AfterFunc(testbed.Patience, func() { _ = cmd.Process.Kill() }).Stop()
		line, err := json.Marshal(o)
		if err == nil {
			_, err = orders.Write(append(line, '\n'))
		}
		if err == nil {
			line, err = replies.ReadBytes('\n')
		}
		if err == nil {
			err = json.Unmarshal(line, &r)
		}
		if err != nil {
			r.Error = "the driver ended or hung: " + err.Error()
		}
		return r
	}
}

// goClient is the official Go client, in this process.
type goClient struct {
	http     *http.Client
	session  *mcp.ClientSession
	progress atomic.Int32
}

func startGoDriver(t *testing.T, certFile string) driver {
	certificate, err := os.ReadFile(certFile)
	testbed.Check(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, ForceAttemptHTTP2: true}
	t.Cleanup(transport.CloseIdleConnections)
	c := &goClient{http: &http.Client{Transport: testbed.Bearer{Next: transport}}}

	return func(t *testing.T, o order) reply {
		// A stream lives as long as the context that opened it.
		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		t.Cleanup(cancel)
		r, err := c.obey(ctx, o)
		if err != nil {
			r.Error = err.Error()
		}
		return r
	}
}

func (c *goClient) obey(ctx context.Context, o order) (r reply, err error) {
	switch o.Do {
	case "connect":
		client := mcp.NewClient(&mcp.Implementation{Name: "interop", Version: "1"}, &mcp.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { c.progress.Add(1) },
			ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) {},
		})
		if c.session, err = client.Connect(ctx, c.transport(o), &mcp.ClientSessionOptions{ProtocolVersion: o.Revision}); err != nil {
			return r, err
		}
		return reply{Revision: c.session.InitializeResult().ProtocolVersion}, nil
	case "list":
		for tool, err := range c.session.Tools(ctx, nil) {
			if err != nil {
				return r, err
			}
			r.Tools = append(r.Tools, tool.Name)
		}
		return r, nil
	case "call":
		params := &mcp.CallToolParams{Name: o.Name, Arguments: stdjson.RawMessage(o.Arguments)}
		if o.WantProgress {
			params.SetProgressToken("chat")
		}
		result, err := c.session.CallTool(ctx, params)
		if err != nil {
			return r, err
		}
		r.Progress = int(c.progress.Swap(0))
		r.Result, err = stdjson.Marshal(result)
		return r, err
	}
	return r, c.session.Close()
}

func (c *goClient) transport(o order) mcp.Transport {
	switch o.Transport {
	case "sse":
		return &mcp.SSEClientTransport{Endpoint: o.URL, HTTPClient: c.http}
	case "mcp":
		return &mcp.StreamableClientTransport{Endpoint: o.URL, HTTPClient: c.http}
	}
	cmd := exec.Command(o.Command, "stdio")
	for name, value := range o.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return &mcp.CommandTransport{Command: cmd}
}
