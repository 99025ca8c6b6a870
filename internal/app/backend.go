package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/config"
	"aipibridge/internal/ledger"
	"aipibridge/internal/mcp"
	"aipibridge/internal/monitor"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/tools"
)

// lateReplyWait is how long shutdown listens for a write whose caller has left. The
// next start settles the rest from their receipts, and cannot begin until this one ends.
const lateReplyWait = time.Second / 4

// A backend is what lies behind every transport: the monitor, the link to NATS, and the tools.
type backend struct {
	monitor *monitor.Monitor
	broker  *natsclient.Client
	closers []func() error
}

func newBackend(nats config.NATS, login config.NATSLogin, logOutput io.Writer) *backend {
	signal.Ignore(syscall.SIGPIPE) // Go would end the process when the log's reader has gone
	m := monitor.New(logOutput, Build())
	slog.SetDefault(m.Log()) // so that no library writes to standard error itself, and waits there
	return &backend{monitor: m, broker: natsclient.New(natsOptions(nats, login), m)}
}

func natsOptions(n config.NATS, login config.NATSLogin) natsclient.Options {
	return natsclient.Options{
		URL: n.DialURL(), InboxPrefix: n.InboxPrefix, User: login.User, Password: login.Password, Token: login.Token,
		Creds: n.Creds, NKey: n.NKey, Cert: n.Cert, Key: n.Key, CA: n.CA,
	}
}

func checkNATSFiles(nats config.NATS) error {
	return natsclient.CheckFiles(natsOptions(nats, config.NATSLogin{}))
}

// open connects to NATS, and returns the MCP server with the tools behind it. With a
// cluster secret, the replicas share their writes through a bucket.
func (b *backend) open(ctx context.Context, options ledger.Options, clusterSecret string) (_ *mcp.Server, err error) {
	b.broker.Start()
	b.onClose(func() error { b.broker.Close(); return nil })
	army := botarmy.New(b.broker, b.monitor)
	options.Monitor = b.monitor
	options.Tasks = army
	if clusterSecret != "" {
		army.Replicated = true
		options.Bucket, err = ledger.OpenBucket(ctx, b.broker.Conn, clusterSecret, options.Window, b.monitor.PartState(monitor.Bucket))
		if err != nil {
			return nil, err
		}
	}
	writes, err := ledger.Open(options)
	if err != nil {
		return nil, err
	}
	b.onClose(func() error { return writes.Close(lateReplyWait) })
	return &mcp.Server{Toolbox: tools.New(army, writes, b.monitor.Panicked), Monitor: b.monitor, Version: Version}, nil
}

func (b *backend) onClose(closer func() error) { b.closers = append(b.closers, closer) }

// close closes what was opened, last first.
func (b *backend) close() (err error) {
	defer b.monitor.Close()
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, b.recovering("shutdown", closer))
	}
	return err
}

// recovering turns a panic into a log line with its stack, and an error.
func (b *backend) recovering(what string, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			b.monitor.Panicked(what, cause)
			err = errors.New(what + " panicked: the log has its stack")
		}
	}()
	return run()
}
