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

	"github.com/alecthomas/kong"
	"github.com/nats-io/nats.go"

	"aipibridge/internal/app"
	"aipibridge/internal/config"
	"aipibridge/internal/standin"
)

const (
	tokenVariable = config.Prefix + "TOKEN"
	chatTime      = 300 * time.Millisecond
)

var exampleTasks = []standin.Task{
	{Title: "Learn to bake sourdough", Status: "someday_maybe", Priority: "low", Context: "someday"},
	{Title: "Oil the garden gate", Context: "next", Labels: []string{"home"}, Description: "The top hinge squeaks."},
	{Title: "Renew the domain", Priority: "high", Context: "next", Labels: []string{"ops"}},
	{Title: "Test last night's backup", Priority: "urgent", Context: "next", Labels: []string{"ops"}},
	{Title: "Book a dentist's appointment", Status: "inbox", Context: "inbox"},
}

func main() {
	config.TidyEnvironment()
	var settings config.Settings
	kong.Parse(&settings, kong.Name("bridge-demo"), kong.Description(
		"Run the bridge with a stand-in for Bot Army. It takes the settings of 'bridge serve', "+
			"but ignores those under NATS and State: it never touches a real broker or the server's journal."))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, &settings)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bridge-demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, settings *config.Settings) error {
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
	if _, err := standin.Start(conn, standin.Options{Tasks: exampleTasks, ChatTime: chatTime}); err != nil {
		return err
	}

	// A shell that is set up for the real server must not point the demo at anything real.
	settings.NATS = config.NATS{URL: broker.ClientURL(), InboxPrefix: settings.InboxPrefix}
	settings.State = config.State{StateDir: scratch}
	if err := os.Unsetenv(config.Prefix + "CLUSTER_SECRET"); err != nil {
		return err
	}
	credential, err := provideToken(settings.Token, scratch)
	if err != nil {
		return err
	}

	log, flush := app.NewLogger(os.Stderr)
	defer flush()
	bridge, err := app.Start(ctx, settings, log)
	if err != nil {
		return err
	}
	welcome(os.Stdout, bridge, settings, credential)
	return bridge.Wait()
}

// provideToken makes a token if none is set, and returns the shell words that give
// the token to a command. A token that was set may be a real one, so it is not shown.
func provideToken(source config.Token, scratch string) (string, error) {
	token, err := source.Read()
	if err != nil {
		return "", err
	}
	if token == "" {
		token = rand.Text()
		return tokenVariable + "=" + token, os.Setenv(tokenVariable, token)
	}
	file := filepath.Join(scratch, "token")
	return fmt.Sprintf("%s= %[1]s_FILE=%s", tokenVariable, shellWord(file)), os.WriteFile(file, []byte(token), 0o600)
}
