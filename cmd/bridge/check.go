package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/probe"
)

type checkCmd struct {
	Remote  remote        `embed:""`
	Chat    bool          `help:"Also put a question to bridge_chat."`
	JSON    bool          `help:"Print the report as JSON."`
	Timeout time.Duration `default:"15s" help:"Time to wait for each step."`
}

func (c *checkCmd) Run(ctx context.Context) error {
	client, err := c.Remote.client(c.Timeout)
	if err != nil {
		return err
	}
	report := client.Check(ctx, c.Chat, func(step probe.Step) {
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
		fmt.Println(report.Verdict())
	}
	if !report.OK {
		return errors.New(report.Verdict())
	}
	return nil
}
