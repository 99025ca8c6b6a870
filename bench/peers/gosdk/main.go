// Gosdk is the bridge written on modelcontextprotocol/go-sdk.
package main

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"aipibridge/bench/peers/internal/peer"
)

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "go-sdk", Version: "1"}, nil)
	backend := peer.Backend()
	for _, tool := range peer.Tools[*mcp.Tool]() {
		run := backend[tool.Name]
		mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, a peer.Arguments) (*mcp.CallToolResult, any, error) {
			text, structured, err := run(ctx, a)
			// Set here rather than returned, which would have the library encode it once more.
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, StructuredContent: structured}, nil, err
		})
	}
	if peer.Stdio() {
		peer.Must(server.Run(context.Background(), &mcp.StdioTransport{}))
		return
	}
	shared := func(*http.Request) *mcp.Server { return server }
	mux := http.NewServeMux()
	mux.Handle("/sse", peer.RequireToken(mcp.NewSSEHandler(shared, nil)))
	mux.Handle("/mcp", peer.RequireToken(mcp.NewStreamableHTTPHandler(shared, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})))
	peer.Serve(mux)
}
