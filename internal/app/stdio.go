package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/ledger"
	"aipibridge/internal/natsclient"
)

// Stdio serves these tools on a pipe, until the input or ctx ends. Its ledger is in
// memory: a host may run it beside the server, and more than once.
func Stdio(ctx context.Context, nats config.NATS, limits config.CallLimits, granted access.Set, in io.Reader, out io.Writer, log *slog.Logger) error {
	if err := cmp.Or(nats.Check(), limits.Check(), natsclient.CheckFiles(natsOptions(nats))); err != nil {
		return err
	}
	recorder := newRecorder(log)
	client := natsclient.New(natsOptions(nats), recorder)
	client.Start()
	defer client.Close()

	server, writes, err := openCore(client, ledger.Options{Window: limits.WriteWindow, Recorder: recorder})
	if err != nil {
		return err
	}
	grant := access.Grant{Name: "stdio", Tools: granted, Meter: access.NewMeter(limits.Quota(1))}
	err = server.ServeStdio(ctx, in, out, grant, limits.MaxBodyBytes)

	// Nobody is left to hear of a late reply.
	now, cancel := context.WithCancel(ctx)
	cancel()
	return errors.Join(err, writes.Close(now))
}
