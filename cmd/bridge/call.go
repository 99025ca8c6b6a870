package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"aipibridge/internal/app"
	"aipibridge/internal/config"
	"aipibridge/internal/probe"
)

// remote names a running bridge and the credential for it.
type remote struct {
	URL string `arg:"" help:"The bridge's base URL, or its /sse or /mcp endpoint."`
	config.Token
}

func (r remote) client(timeout time.Duration) (*probe.Client, error) {
	token, err := r.Read()
	if err != nil {
		return nil, err
	}
	return probe.New(probe.Options{URL: r.URL, Token: token, Timeout: timeout, Version: app.Version})
}

type callCmd struct {
	Remote    remote        `embed:""`
	Tool      string        `arg:"" help:"The tool's name, such as gtd_task_list."`
	Arguments []string      `arg:"" optional:"" sep:"none" name:"name=value" help:"The tool's arguments. Repeat a name to make a list."`
	JSON      bool          `help:"Print the whole MCP result as JSON."`
	Timeout   time.Duration `default:"1m" help:"Time to wait for the result."`
}

func (c *callCmd) Run(ctx context.Context) error {
	arguments, err := probe.ParseArguments(c.Arguments)
	if err != nil {
		return err
	}
	client, err := c.Remote.client(c.Timeout)
	if err != nil {
		return err
	}
	result, err := client.Call(ctx, c.Tool, arguments)
	switch {
	case err != nil:
		return err
	case c.JSON:
		_, err = fmt.Println(result.JSON)
	case !result.IsError:
		_, err = fmt.Println(result.Text)
	}
	if result.IsError {
		return errors.New(result.Text)
	}
	return err
}
