// Command bridge serves Bot Army to vendor clouds as seven MCP tools, each a NATS request.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	_ "time/tzdata" // due dates use TZ, and the image has no zone files

	"github.com/alecthomas/kong"

	"aipibridge/internal/config"
	"aipibridge/internal/program"
	"aipibridge/internal/setup"
)

type cli struct {
	Setup     setupCmd     `cmd:"" help:"Write the settings, and install the bridge and its tunnel as services."`
	Connect   connectCmd   `cmd:"" help:"Make a vendor's caller, and print what to paste there."`
	Check     checkCmd     `cmd:"" help:"Test the services, the bridge, Bot Army and the tunnel. It changes nothing."`
	Call      callCmd      `cmd:"" help:"Call one tool of a running bridge."`
	Token     tokenCmd     `cmd:"" help:"Manage named callers."`
	Receipts  receiptsCmd  `cmd:"" help:"Work with the signed record of writes."`
	Serve     serveCmd     `cmd:"" default:"withargs" help:"Serve the tools over HTTP. This is the default command."`
	Stdio     stdioCmd     `cmd:"" help:"Serve the tools on standard input and output, for a local host."`
	Health    healthCmd    `cmd:"" help:"Ask the bridge on this machine whether it serves, as a container's health check."`
	Version   versionCmd   `cmd:"" help:"Print the version, commit and protocol revisions."`
	RunLogged runLoggedCmd `cmd:"" hidden:""`
}

const description = "Seven MCP tools for Bot Army, behind authentication and limits.\n\n" +
	"Start with `bridge setup`, `bridge connect aipi` and `bridge check`. `bridge serve --help` lists every setting."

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

	file, fileErr := config.ReadFile()
	file.Apply(os.Args[1:])
	commands := new(cli)
	command, err := kong.Must(commands, config.Flags(), kong.Name(program.Name), kong.Description(program.Commands(description)),
		kong.Vars{"vendors": setup.VendorNames()}, kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Bind(file), kong.BindTo(ctx, (*context.Context)(nil))).Parse(os.Args[1:])
	if err != nil {
		return fmt.Errorf("%w; see %s --help", file.Locate(err), program.Name)
	}
	if fileErr != nil && commands.needSoundFile(command.Selected().Path()) {
		return fileErr
	}
	if err = command.Run(); command.Selected().Name == "serve" || command.Selected().Name == "stdio" {
		return file.Locate(err)
	}
	return err
}

// needSoundFile is false where a mistake in the settings file must not stop a
// command: taking access away always works, and a service's log gets the mistake.
func (c *cli) needSoundFile(command string) bool {
	return !c.Setup.Remove && !slices.Contains([]string{"token revoke", "run-logged", "version"}, command)
}
