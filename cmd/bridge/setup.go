package main

import (
	"context"
	"errors"
	"os"

	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

type setupCmd struct{ setup.Options }

func (c *setupCmd) Run(ctx context.Context, file *config.File) error {
	// On a Mac, sudo keeps HOME, and root's files there would shut their user out.
	if os.Geteuid() == 0 && os.Getenv("SUDO_USER") != "" {
		return errors.New("run this without sudo: it sets up services of your own user")
	}
	return setup.Run(ctx, file, c.Options)
}
