package main

import (
	"context"
	"errors"
	"os"

	"aipibridge/internal/access"
	"aipibridge/internal/app"
	"aipibridge/internal/config"
)

type stdioCmd struct {
	Tools    toolList          `default:"all" placeholder:"a,b" help:"Offer only these tools."`
	ReadOnly bool              `help:"Offer only list, search, docs and dice."`
	TextOnly bool              `help:"Leave structuredContent out of results, for a host that would show the model both."`
	NATS     config.NATS       `embed:"" group:"NATS"`
	Limits   config.CallLimits `embed:"" group:"Limits" envprefix:"AIPI_BRIDGE_MCP_"`
}

func (c *stdioCmd) Run(ctx context.Context) error {
	granted := access.Set(c.Tools)
	if c.ReadOnly {
		granted &= access.ReadOnly
	}
	if granted == 0 {
		return errors.New("--tools and --read-only leave no tool to offer")
	}
	app.TuneGC()
	options := app.StdioOptions{NATS: c.NATS, Limits: c.Limits, Tools: granted, TextOnly: c.TextOnly}
	return exitSoon(app.Stdio(ctx, options, os.Stdin, os.Stdout, os.Stderr))
}
