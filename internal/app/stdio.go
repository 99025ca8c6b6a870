package app

import (
	"cmp"
	"context"
	"io"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/ledger"
	"aipibridge/internal/mcp"
	"aipibridge/internal/natsclient"
)

// StdioOptions configure Stdio.
type StdioOptions struct {
	NATS     config.NATS
	Limits   config.CallLimits
	Tools    access.Set
	TextOnly bool
}

// Stdio serves the tools on a pipe, until the input or ctx ends. Its ledger is in
// memory: a host may run it beside the server, and more than once.
func Stdio(ctx context.Context, o StdioOptions, in io.Reader, out, logOutput io.Writer) error {
	login, err := config.ReadNATSLogin()
	if err := cmp.Or(err, o.NATS.Check(), natsclient.CheckFiles(natsOptions(o.NATS, login)), o.Limits.Check(), config.CheckTimeZone()); err != nil {
		return err
	}
	b := newBackend(o.NATS, login, logOutput)
	defer b.monitor.Close()
	grant := access.Grant{Name: "stdio", Tools: o.Tools, TextOnly: o.TextOnly, Meter: access.NewMeter(o.Limits.PerCaller(1))}
	return b.withTools(ctx, ledger.Options{Window: o.Limits.WriteWindow}, "", func(tools *mcp.Server) error {
		return tools.ServeStdio(ctx, in, out, grant, o.Limits.MaxBodyBytes)
	})
}
