// Package mcp is JSON-RPC and the MCP methods of every revision, written once for
// all transports. It knows no HTTP server and no NATS.
package mcp

import (
	"aipibridge/internal/access"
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

// A Server answers messages. It is safe for concurrent use.
type Server struct {
	toolbox   *tools.Toolbox
	recorder  *telemetry.Recorder
	catalogue *catalogue
}

// NewServer returns a server that reports this version of itself.
func NewServer(toolbox *tools.Toolbox, recorder *telemetry.Recorder, version string) *Server {
	return &Server{toolbox: toolbox, recorder: recorder, catalogue: newCatalogue(version)}
}

// A Peer is where a message comes from.
type Peer struct {
	Grant     access.Grant
	Transport string
	Session   *Session // nil on Streamable, which keeps no state
	Headers   Headers  // on Streamable only
	Trace     trace.Context
	Counted   int // messages that the transport has already taken from the rate
}

// Headers repeat parts of a message for proxies. Nothing is decided by them but the revision.
type Headers struct{ Revision, Method, Name []string }

// A Sink carries messages to a peer. Each is one line, and is valid until the method returns.
type Sink interface {
	// Notify sends a notification, if the transport can.
	Notify(message []byte)
	// Respond sends the response. It calls delivered, unless that is nil, once
	// there is someone to hand the response to.
	Respond(message []byte, delivered func())
}
