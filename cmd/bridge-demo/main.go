// Command bridge-demo runs the bridge on an embedded NATS server with a stand-in
// Bot Army. It is a program of its own, so that the bridge links no broker.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
	_ "time/tzdata" // as in the bridge, for TZ

	"al.essio.dev/pkg/shellescape"
	"github.com/alecthomas/kong"
	"github.com/nats-io/nats.go"

	"aipibridge/internal/app"
	"aipibridge/internal/config"
	"aipibridge/internal/standin"
)

const chatTime = 300 * time.Millisecond

// flags are the settings that the demo takes. With none for NATS, the state or the
// callers, a shell that is set up for the real server cannot point it at anything real.
type flags struct {
	Listener   config.Listener   `embed:"" group:"Listening" envprefix:"AIPI_BRIDGE_MCP_"`
	Token      config.Token      `embed:"" group:"Callers"`
	CallLimits config.CallLimits `embed:"" group:"Limits" envprefix:"AIPI_BRIDGE_MCP_"`
	EdgeLimits config.EdgeLimits `embed:"" group:"Limits" envprefix:"AIPI_BRIDGE_MCP_"`
}

func main() {
	config.TidyEnvironment()
	var given flags
	parser := config.NewParser(&given, kong.Name("bridge-demo"), kong.Description(
		"Run the bridge with a stand-in for Bot Army. It never touches a real broker, or your settings file, callers file or journal."))
	_, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, given)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bridge-demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, given flags) error {
	scratch, err := os.MkdirTemp("", "bridge-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	broker, err := standin.StartBroker()
	if err != nil {
		return err
	}
	defer broker.Shutdown()
	conn, err := nats.Connect(broker.ClientURL())
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = standin.Start(conn, standin.Options{Tasks: standin.SampleTasks(time.Now()), ChatTime: chatTime})
	if err != nil {
		return err
	}

	token, assignment, err := provideToken(given.Token, scratch)
	if err != nil {
		return err
	}
	settings := &config.Settings{
		Listener: given.Listener, CallLimits: given.CallLimits, EdgeLimits: given.EdgeLimits,
		NATS:  config.NATS{URL: broker.ClientURL(), InboxPrefix: "_INBOX"},
		State: config.State{StateDir: scratch},
	}
	settings.TunnelCheck = 0 // a PUBLIC_URL in this shell is the real bridge's
	return app.Serve(ctx, settings, config.Secrets{Token: token}, os.Stderr, func(public, admin string) {
		welcome(os.Stdout, public, admin, settings, assignment)
	})
}

// provideToken makes a token if none is set, and returns it with the shell words that
// give it to a command. A token that was set may be a real one, so the words hide it.
func provideToken(source config.Token, scratch string) (token, assignment string, err error) {
	const variable = config.Prefix + "TOKEN"
	token, err = source.Read()
	if err != nil {
		return "", "", err
	}
	if token == "" {
		token = rand.Text()
		return token, variable + "=" + token, nil
	}
	file := filepath.Join(scratch, "token")
	if err := os.WriteFile(file, []byte(token), 0o600); err != nil {
		return "", "", err
	}
	return token, fmt.Sprintf("%s= %[1]s_FILE=%s", variable, shellescape.Quote(file)), nil
}
