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

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/config"
	"aipibridge/internal/ledger"
	"aipibridge/internal/mcp"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/tools"
)

// lateReplyWait is how long shutdown listens for a write whose caller has left. The
// next start settles the rest from their receipts, and cannot begin until this one ends.
const lateReplyWait = time.Second / 4

// A backend is what lies behind every transport: the log, the link to NATS, and the tools.
type backend struct {
	recorder *telemetry.Recorder
	broker   *natsclient.Client
	closers  []func() error
}

func newBackend(nats config.NATS, login config.NATSLogin, logOutput io.Writer) *backend {
	b := new(backend)
	signal.Ignore(syscall.SIGPIPE) // Go would end the process when the log's reader has gone
	lines := newLogWriter(logOutput, func(dropped int, cause error) {
		b.recorder.LogLinesDropped(dropped)
		b.recorder.PartState(telemetry.LogOutput, cause)
	})
	b.onClose(lines.Close)
	log := slog.New(slog.NewJSONHandler(lines, nil))
	b.recorder = telemetry.New(log, Build(), access.All.Names())
	slog.SetDefault(log) // so that no library writes to standard error itself, and waits there
	b.broker = natsclient.New(natsOptions(nats, login), b.recorder)
	return b
}

func natsOptions(n config.NATS, login config.NATSLogin) natsclient.Options {
	return natsclient.Options{
		URL: n.DialURL(), InboxPrefix: n.InboxPrefix, User: login.User, Password: login.Password, Token: login.Token,
		Creds: n.Creds, NKey: n.NKey, Cert: n.Cert, Key: n.Key, CA: n.CA,
	}
}

// open connects to NATS, and returns the MCP server with the tools behind it. With a
// cluster secret, the ledger is the one that the replicas share.
func (b *backend) open(ctx context.Context, options ledger.Options, clusterSecret string) (_ *mcp.Server, err error) {
	b.broker.Start()
	b.onClose(func() error { b.broker.Close(); return nil })
	army := botarmy.New(b.broker, b.recorder)
	army.Replicated = clusterSecret != ""
	options.Monitor = b.recorder
	options.Tasks = army
	if clusterSecret != "" {
		report := func(err error) { b.recorder.PartState(telemetry.Bucket, err) }
		options.Bucket, err = ledger.OpenBucket(ctx, b.broker.Conn, clusterSecret, options.Window, report)
		if err != nil {
			return nil, err
		}
	}
	writes, err := ledger.Open(options)
	if err != nil {
		return nil, err
	}
	b.onClose(func() error { return writes.Close(lateReplyWait) })
	return mcp.NewServer(tools.New(army, writes, b.recorder), b.recorder, Version), nil
}

func (b *backend) onClose(closer func() error) { b.closers = append(b.closers, closer) }

// close closes what was opened, last first.
func (b *backend) close() (err error) {
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, b.recovering("shutdown", closer))
	}
	return err
}

// recovering turns a panic into a log line with its stack, and an error.
func (b *backend) recovering(what string, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			b.recorder.Panicked(what, cause)
			err = errors.New(what + " panicked: the log has its stack")
		}
	}()
	return run()
}

// drainTime lets a call that has just begun run its course, within what supervisors allow.
func drainTime(callTimeout time.Duration) time.Duration {
	return min(callTimeout+time.Second/2, 25*time.Second)
}
