package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

type checkCmd struct {
	URL     *string       `arg:"" optional:"" help:"A bridge's base URL, or its /sse or /mcp endpoint. Default: this machine's bridge, with its services and tunnel."`
	Chat    bool          `help:"Also put a question to bridge_chat."`
	JSON    bool          `help:"Print the report as JSON."`
	Timeout time.Duration `default:"15s" help:"Time to wait for each step."`
	config.Token
}

func (c *checkCmd) Run(ctx context.Context, file *config.File) error {
	url, err := given("the URL", c.URL)
	if err != nil {
		return err
	}
	plan, err := setup.Target{URL: url, Token: c.Token, Timeout: c.Timeout}.Plan(file)
	if err != nil {
		return err
	}
	plan.Chat = c.Chat
	report := check.Check(ctx, plan, func(step check.Finding) {
		if !c.JSON {
			fmt.Print(step)
		}
	})
	if c.JSON {
		text, err := json.Marshal(report, jsontext.WithIndent("  "))
		if err != nil {
			return err
		}
		fmt.Println(string(text))
	} else if report.OK {
		fmt.Println(report.Summary())
	}
	if !report.OK {
		return errors.New(report.Summary())
	}
	return nil
}
