// Package mcp is JSON-RPC and the MCP methods of every revision, written once for
// all transports. It knows no HTTP server and no NATS.
package mcp

import (
	"context"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/tools"
	"aipibridge/internal/trace"
)

// The transports, as the log names them.
const (
	SSE        = "sse"
	Streamable = "mcp"
	Stdio      = "stdio"
)

// A Toolbox runs tool calls, as tools.Toolbox does.
type Toolbox interface {
	Run(context.Context, tools.Call) *outcome.Refusal
}

// A Server answers messages. It is safe for concurrent use.
type Server struct {
	toolbox   Toolbox
	recorder  *telemetry.Recorder
	catalogue *catalogue
}

// NewServer returns a server that reports this version of itself.
func NewServer(toolbox Toolbox, recorder *telemetry.Recorder, version string) *Server {
	return &Server{toolbox: toolbox, recorder: recorder, catalogue: newCatalogue(version)}
}

// A Peer is where a message comes from.
type Peer struct {
	Grant     access.Grant
	Transport string
	Session   *Session // nil on Streamable, which keeps no state
	Headers   Headers  // on Streamable only
	Trace     trace.Context
}

// Headers repeat parts of a message for proxies. Nothing is decided by them but the revision.
type Headers struct{ Revision, Method, Name []string }

// A Sink carries messages to a peer. Each is one line, and is valid until the method returns.
type Sink interface {
	// Notify sends a notification, if the transport can.
	Notify(message []byte)
	// Respond sends the response. It calls delivered, unless that is nil, only when
	// all of the response has been written, which may be later or never.
	Respond(message []byte, delivered func())
}
