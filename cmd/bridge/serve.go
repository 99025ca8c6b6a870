package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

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
	app.TuneRuntime()
	log, flush := app.NewLogger(os.Stderr)
	defer flush()
	bridge, err := app.Start(ctx, &c.Settings, log)
	if err != nil {
		return err
	}
	return bridge.Wait()
}

func (c *serveCmd) printSettings(flags []*kong.Flag) error {
	c.URL = c.Servers()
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
	for _, secret := range []string{config.Prefix + "TOKEN", config.Prefix + "CLUSTER_SECRET"} {
		if os.Getenv(secret) != "" {
			fmt.Fprintf(table, "%s\t(set)\n", secret)
		}
	}
	return table.Flush()
}
