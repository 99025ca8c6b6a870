// Command goclient uses the bridge through version 1.7.0 of the official Go client, which
// sends subscriptions/listen whatever the server offers, and hangs up if that fails.
// It is a module of its own because the bridge's module has a later version.
//
//	goclient sse|mcp URL
//	goclient stdio PROGRAM
//
// It prints the revision, the number of tools and the text of a roll.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: "interop", Version: "1"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {},
	})
	session, err := client.Connect(ctx, transport(os.Args[1], os.Args[2]), nil)
	check(err)
	listed, err := session.ListTools(ctx, nil)
	check(err)
	rolled, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "random_roll", Arguments: map[string]string{"notation": "2d6"}})
	check(err)
	if rolled.IsError {
		log.Fatal("the roll failed: ", rolled.Content[0])
	}
	fmt.Println(session.InitializeResult().ProtocolVersion, len(listed.Tools), "tools", rolled.Content[0].(*mcp.TextContent).Text)
	check(session.Close())
}

func transport(kind, target string) mcp.Transport {
	withToken := &http.Client{Transport: bearer(os.Getenv("TOKEN"))}
	switch kind {
	case "sse":
		return &mcp.SSEClientTransport{Endpoint: target, HTTPClient: withToken}
	case "mcp":
		return &mcp.StreamableClientTransport{Endpoint: target, HTTPClient: withToken}
	}
	return &mcp.CommandTransport{Command: exec.Command(target, "stdio")}
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
