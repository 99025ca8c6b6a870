package main

import (
	"context"
	"errors"
	"os"

	"aipibridge/internal/access"
	"aipibridge/internal/app"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

type stdioCmd struct {
	Tools             string `default:"all" placeholder:"a,b" help:"Offer only these tools."`
	ReadOnly          bool   `help:"Offer only list, search, docs and dice."`
	config.NATS       `group:"NATS"`
	config.CallLimits `group:"Limits" envprefix:"AIPI_BRIDGE_MCP_"`
}

func (c *stdioCmd) Run(ctx context.Context) error {
	granted, err := callers.ParseTools(c.Tools)
	if err != nil {
		return err
	}
	if c.ReadOnly {
		granted &= access.ReadOnly
	}
	if granted == 0 {
		return errors.New("--tools and --read-only leave no tool to offer")
	}
	log, flush := app.NewLogger(os.Stderr)
	defer flush()
	return app.Stdio(ctx, c.NATS, c.CallLimits, granted, os.Stdin, os.Stdout, log)
}
