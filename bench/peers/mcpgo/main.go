// Mcpgo is the bridge written on mark3labs/mcp-go.
package main

import (
	"context"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"aipibridge/bench/peers/internal/peer"
)

func main() {
	s := server.NewMCPServer("mcp-go", "1", server.WithToolCapabilities(false), server.WithInputSchemaValidation())
	backend := peer.Backend()
	for _, tool := range peer.Tools[mcp.Tool]() {
		run := backend[tool.Name]
		s.AddTool(tool, mcp.NewTypedToolHandler(func(ctx context.Context, _ mcp.CallToolRequest, a peer.Arguments) (*mcp.CallToolResult, error) {
			text, structured, err := run(ctx, a)
			if err != nil {
				return mcp.NewToolResultErrorFromErr("failed", err), nil
			}
			return mcp.NewToolResultStructured(structured, text), nil
		}))
	}
	if peer.Stdio() {
		peer.Must(server.ServeStdio(s))
		return
	}
	sse := server.NewSSEServer(s, server.WithUseFullURLForMessageEndpoint(false))
	mux := http.NewServeMux()
	mux.Handle("/sse", peer.RequireToken(sse.SSEHandler()))
	mux.Handle("/message", peer.RequireToken(sse.MessageHandler()))
	mux.Handle("/mcp", peer.RequireToken(server.NewStreamableHTTPServer(s, server.WithStateLess(true))))
	peer.Serve(mux)
}
