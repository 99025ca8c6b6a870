// Package mcp is JSON-RPC and the MCP methods of every revision, written once for all
// transports. A transport calls Parse on what a client sent, then Handle, and writes
// the answer. The package knows no HTTP server and no NATS.
package mcp

import (
	"context"

	"aipibridge/internal/access"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools"
)

// The transports, as the log names them.
const (
	SSE        = "sse"
	Streamable = "mcp"
	Stdio      = "stdio"
)

// A Toolbox runs tool calls, as tools.Toolbox does.
type Toolbox interface {
	Run(context.Context, tools.Call) (*tools.Reply, *outcome.Refusal)
}

// A Server answers messages. It is safe for concurrent use.
type Server struct {
	Toolbox Toolbox
	Monitor *monitor.Monitor
	Version string
}

// A Peer is where a message comes from.
type Peer struct {
	Grant     access.Grant
	Transport string
	Session   *Session // nil on Streamable, which keeps no state
	// Header is for Streamable only. It repeats parts of the message for proxies, and decides nothing but the revision.
	Header map[string][]string
	Trace  Trace
}

// An Outgoing is one message for a peer.
type Outgoing struct {
	Text []byte // one line of JSON
	// Deliveries are for outcome.Deliver, through which Text is to be written. Until it
	// has been, the bridge keeps the answer for a client that asks again.
	Deliveries []*outcome.Delivery
}
