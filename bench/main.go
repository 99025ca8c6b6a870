// Bench measures the built bridge: against the same bridge on public MCP
// libraries, and across its own tools and credentials. It needs Linux.
//
//	go run -C bench . [compare|wide|profile] --help
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

var cli struct {
	Bridge string `type:"existingfile" placeholder:"FILE" help:"Measure this binary instead of building the bridge. It is stopped with SIGTERM."`
	Keep   string `type:"existingdir" placeholder:"DIR" help:"Work in a new folder under DIR, and leave the logs there."`

	Compare compareCmd `cmd:"" default:"withargs" help:"Measure the bridge and its peers in turn (the default)."`
	Wide    wideCmd    `cmd:"" help:"Time every tool on every route, with small and large inputs, and every credential."`
	Profile profileCmd `cmd:"" help:"Record a CPU profile of the bridge under a mixed load."`
}

func main() {
	command := kong.Parse(&cli, kong.Name("bench"))
	command.FatalIfErrorf(run(command))
}

func run(command *kong.Context) error {
	// The driver's own collections would show up as the server's latency.
	debug.SetGCPercent(400)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := newRig(cli.Bridge, cli.Keep)
	if err != nil {
		return err
	}
	defer r.close()
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(r)
}

// progress goes to standard error, which leaves standard output to the Markdown.
func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
