// The aipi-bridge program serves Bot Army to vendor clouds as seven MCP tools, each a NATS request.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	_ "time/tzdata" // due dates use TZ, and the image has no zone files

	"github.com/alecthomas/kong"

	"aipibridge/internal/config"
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
	"Start with `aipi-bridge setup`, `aipi-bridge connect aipi` and `aipi-bridge check`. `aipi-bridge serve --help` lists every setting."

// strayArgument finds one in the parser's error that is more than a mistyped word.
var strayArgument = regexp.MustCompile(`(?s)(unexpected argument) (?:\S{20}|\S*[=@]).*`)

var errPackage = errors.New("this machine's bridge is the Debian package's service, and this would make a second one. " +
	"Edit " + config.PackageSettings + ", and run `sudo systemctl restart aipi-bridge`")

func main() {
	if err := run(withUsualSpellings(os.Args[1:])); err != nil {
		note("aipi-bridge: %v", err)
		os.Exit(1)
	}
}

// note prints a line for a person, and leaves standard output to what a script reads.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// withUsualSpellings takes `help COMMAND` and `--version` for what they mean elsewhere.
func withUsualSpellings(args []string) []string {
	switch {
	case len(args) == 0:
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version":
		return []string{"version"}
	}
	return args
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	file, fileErr := config.ReadFile()
	file.Apply(args)
	commands := new(cli)
	parser := config.NewParser(commands, kong.Name("aipi-bridge"), kong.Description(description),
		kong.Vars{"vendors": setup.VendorNames()}, kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Bind(file), kong.BindTo(ctx, (*context.Context)(nil)))
	command, err := parser.Parse(args)
	if err == nil {
		err = refuseEmptyValues(command)
	}
	if err != nil {
		problem := strayArgument.ReplaceAllString(file.Locate(err).Error(), "$1, not shown in case it is a secret")
		return errors.New(problem + "; see aipi-bridge --help")
	}
	switch name := command.Selected().Path(); {
	case name == "version", name == "run-logged": // which use no setting
		return command.Run()
	case name == "token revoke", commands.Setup.Remove: // a mistake in the file must not keep access open
		if fileErr != nil {
			note("aipi-bridge: %v", fileErr)
		}
	case name == "setup" && config.HasPackage():
		return errPackage
	case fileErr != nil:
		return fileErr
	case name == "setup": // which edits the file, and names its lines itself
		return command.Run()
	case name == "serve", name == "stdio":
		return file.Locate(command.Run())
	}
	return config.AdviseSudo(file.Locate(command.Run()))
}

// refuseEmptyValues keeps an unset shell variable from passing for an option that was left out.
// Only a setting may be empty, which means its default.
func refuseEmptyValues(command *kong.Context) error {
	for _, typed := range command.Path {
		option := typed.Positional
		if typed.Flag != nil {
			option = typed.Flag.Value
		}
		if option != nil && option.Tag.Envs == nil && strings.TrimSpace(option.Target.String()) == "" {
			return errors.New(option.ShortSummary() + " is empty: give it a value")
		}
	}
	return nil
}
