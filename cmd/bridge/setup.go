package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

// Options are pointers because an empty value, as from an unset shell variable, must not pass for none.
type setupCmd struct {
	Domain    *string `xor:"domain" placeholder:"NAME.ngrok-free.app" help:"Also run the ngrok agent, on your account's domain."`
	NATSURL   *string `xor:"nats" name:"nats-url" placeholder:"URL" help:"Bot Army's broker. A first run takes $NATS_URL, or else nats://localhost:4222."`
	NoService bool    `xor:"service" help:"Write the files, but install no service."`
	DryRun    bool    `help:"Say what would be done, and do nothing."`
	Remove    bool    `xor:"domain,nats,service" help:"Stop and remove the services. The settings, callers and journal stay."`
}

func (c *setupCmd) Run(ctx context.Context, file *config.File) error {
	// On a Mac, sudo keeps HOME, and root's files there would shut their user out.
	if os.Geteuid() == 0 && os.Getenv("SUDO_USER") != "" {
		return errors.New("run this without sudo: it sets up services of your own user")
	}
	if c.Remove {
		return setup.Remove(ctx, c.DryRun, os.Stdout)
	}
	domain, domainErr := given("--domain", c.Domain)
	natsURL, natsErr := given("--nats-url", c.NATSURL)
	if err := errors.Join(domainErr, natsErr); err != nil {
		return err
	}
	return setup.Run(ctx, file, setup.Options{Domain: domain, NATSURL: natsURL, NoService: c.NoService, DryRun: c.DryRun}, os.Stdout)
}

func given(flag string, value *string) (string, error) {
	switch {
	case value == nil:
		return "", nil
	case strings.TrimSpace(*value) == "":
		return "", errors.New(flag + " is empty: give it a value, or leave it out")
	}
	return *value, nil
}
