package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"aipibridge/internal/config"
	"aipibridge/internal/ledger"
	"aipibridge/internal/mcp"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/quota"
	"aipibridge/internal/tools"
)

// Stdio serves these tools on a pipe, until the input or ctx ends. Its ledger is in
// memory: a host may run it beside the server, and more than once.
func Stdio(ctx context.Context, nats config.NATS, limits config.CallLimits, granted tools.Set, in io.Reader, out io.Writer, log *slog.Logger) error {
	if err := cmp.Or(nats.Check(), limits.Check(), natsclient.CheckFiles(nats)); err != nil {
		return err
	}
	recorder := newRecorder(log)
	writes, err := ledger.Open(ledger.Options{Window: limits.WriteWindow, Recorder: recorder})
	if err != nil {
		return err
	}
	client := natsclient.New(nats, recorder)
	client.Start()
	defer client.Close()

	server := mcp.NewServer(tools.New(client, writes, recorder), recorder, Version)
	grant := tools.Grant{Name: "stdio", Tools: granted, Quota: quota.NewMeter(limits.Quota(1))}
	err = server.ServeStdio(ctx, in, out, grant, limits.MaxBodyBytes)

	// Nobody is left to hear of a late reply.
	now, cancel := context.WithCancel(ctx)
	cancel()
	return errors.Join(err, writes.Close(now))
}
