package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

type checkCmd struct {
	URL     string        `arg:"" optional:"" help:"A bridge's base URL, or its /sse or /mcp endpoint. Default: this machine's bridge, with its services and tunnel."`
	Chat    bool          `help:"Also put a question to bridge_chat."`
	JSON    bool          `help:"Print the report as JSON."`
	Timeout time.Duration `default:"15s" help:"Time to wait for each step."`
	config.Token
}

func (c *checkCmd) Run(ctx context.Context, file *config.File) error {
	plan, err := setup.FindBridge(file, c.Token, check.Options{URL: c.URL, Timeout: c.Timeout})
	if err != nil {
		return err
	}
	plan.Chat = c.Chat
	if !c.JSON {
		_, err = plan.Check(ctx, os.Stdout)
		return err
	}
	report, err := plan.Check(ctx, io.Discard)
	return cmp.Or(json.MarshalEncode(jsontext.NewEncoder(os.Stdout, jsontext.WithIndent("  ")), report), err)
}
