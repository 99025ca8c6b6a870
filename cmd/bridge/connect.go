package main

import (
	"context"
	"os"

	"golang.org/x/term"

	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

type connectCmd struct {
	Vendor     string   `arg:"" help:"One of ${vendors}."`
	Tools      []string `xor:"tools" sep:"none" placeholder:"A,B" help:"The tools that it may use. Default: all seven, or the read-only ones for a secret path."`
	ReadOnly   bool     `xor:"tools" help:"Only list, search, docs and dice."`
	SecretPath bool     `help:"Put the secret in the URL, for an account that cannot send a header."`
}

func (c *connectCmd) Run(ctx context.Context, file *config.File) error {
	tools, err := grantFlags{Tools: c.Tools, ReadOnly: c.ReadOnly}.tools()
	if err != nil {
		return err
	}
	settings, err := config.FromEnvironment()
	if err != nil {
		return file.Locate(err)
	}
	return setup.Connect(ctx, settings, setup.Connection{
		Vendor: c.Vendor, Tools: tools, SecretPath: c.SecretPath, Wait: term.IsTerminal(int(os.Stdout.Fd())),
	}, os.Stdout)
}
