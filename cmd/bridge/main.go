// Command bridge is the door between vendor clouds and Bot Army: seven MCP tools, each a NATS request.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // due dates use TZ, and the image has no zone files

	"github.com/alecthomas/kong"

	"aipibridge/internal/config"
	"aipibridge/internal/program"
)

type cli struct {
	Serve    serveCmd    `cmd:"" default:"withargs" help:"Serve the tools over HTTP. This is the default command."`
	Stdio    stdioCmd    `cmd:"" help:"Serve the tools on standard input and output, for a local host."`
	Check    checkCmd    `cmd:"" help:"Test a deployment from outside, step by step. It changes nothing."`
	Call     callCmd     `cmd:"" help:"Call one tool of a running bridge."`
	Token    tokenCmd    `cmd:"" help:"Manage named callers."`
	Receipts receiptsCmd `cmd:"" help:"Work with the signed record of writes."`
	Health   healthCmd   `cmd:"" help:"Ask the bridge on this machine whether it serves, as a container's health check."`
	Version  versionCmd  `cmd:"" help:"Print the version, commit and protocol revisions."`
}

const description = `Seven MCP tools for Bot Army, behind authentication and limits.

To serve, set $AIPI_BRIDGE_MCP_TOKEN (make one with 'openssl rand -hex 32') and $NATS_URL. 'bridge serve --help' lists every setting.`

func main() {
	if err := run(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", program.Name, program.Commands(err.Error()))
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	config.TidyEnvironment()
	command, err := kong.Must(new(cli), config.Flags(), kong.Name(program.Name), kong.Description(description),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.BindTo(ctx, (*context.Context)(nil))).Parse(os.Args[1:])
	if err != nil {
		return fmt.Errorf("%w (see %s --help)", err, program.Name)
	}
	return command.Run()
}
