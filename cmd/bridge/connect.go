package main

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/term"

	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

type connectCmd struct {
	Vendor string  `arg:"" help:"One of ${vendors}. With --rotate, a caller's name will do."`
	Name   *string `placeholder:"NAME" help:"The caller's name, for a second device. Default: the vendor's."`
	toolFlags
	SecretPath bool `xor:"kind" help:"Put the secret in the URL, for an account that cannot send a header."`
	Rotate     bool `xor:"tools,kind" help:"Print it all again with a new secret, after a lost one or a new domain."`
	rotationFlags
}

func (c *connectCmd) Run(ctx context.Context, file *config.File) error {
	tools, err := c.tools()
	if err != nil {
		return err
	}
	var name string
	if c.Name != nil {
		name = *c.Name
		if name == "" { // as from an unset shell variable, and it must not mean the first device
			return errors.New("--name is empty: give it a value, or leave it out")
		}
	}
	settings, err := config.FromEnvironment()
	if err != nil {
		return file.Locate(err)
	}
	return setup.Connect(ctx, settings, setup.Connection{
		Vendor: c.Vendor, Name: name, Tools: tools, SecretPath: c.SecretPath,
		Rotate: c.Rotate, Overlap: time.Duration(c.Overlap), Expires: (*time.Time)(c.Expires),
		Wait: term.IsTerminal(int(os.Stdout.Fd())),
	}, os.Stdout)
}
