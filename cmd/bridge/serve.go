package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/alecthomas/kong"

	"aipibridge/internal/app"
	"aipibridge/internal/config"
)

type serveCmd struct {
	config.Settings
	DryRun bool `help:"Check the settings and their files, print them without secrets, and exit."`
}

func (c *serveCmd) Run(ctx context.Context, command *kong.Context) error {
	if c.DryRun {
		if err := app.Check(&c.Settings); err != nil {
			return err
		}
		return c.printSettings(command.Flags())
	}
	if config.UsesPackage() {
		return errPackage // and root's files in the state folder would be closed to the service
	}
	secrets, err := c.ReadSecrets()
	if err != nil {
		return err
	}
	app.UseOneCore()
	app.TuneGC()
	return exitSoon(app.Serve(ctx, &c.Settings, secrets, os.Stderr, func(_, _ string) {}))
}

// exitSoon ends the process even if the error cannot be printed, because nothing reads standard error.
func exitSoon(err error) error {
	if err != nil {
		time.AfterFunc(2*time.Second, func() { os.Exit(1) })
	}
	return err
}

func (c *serveCmd) printSettings(flags []*kong.Flag) error {
	c.NATS.URL = c.NATS.Servers()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, flag := range flags {
		if len(flag.Envs) == 0 {
			continue
		}
		value := flag.Target.Interface()
		if list, ok := value.([]string); ok {
			value = strings.Join(list, ",")
		}
		fmt.Fprintf(table, "%s\t%v\n", flag.Envs[0], value)
	}
	for _, secret := range config.SecretVariables {
		if os.Getenv(secret) != "" {
			fmt.Fprintf(table, "%s\t(set)\n", secret)
		}
	}
	return table.Flush()
}
