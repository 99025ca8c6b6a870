package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os/signal"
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
}

// newBackend connects to nothing yet. Close its monitor last.
func newBackend(nats config.NATS, login config.NATSLogin, logOutput io.Writer) backend {
	signal.Ignore(syscall.SIGPIPE) // Go would end the process when the log's reader has gone
	m := monitor.New(logOutput, Build())
	slog.SetDefault(m.Log()) // so that no library writes to standard error itself, and waits there
	return backend{m, natsclient.New(natsOptions(nats, login), m)}
}

func natsOptions(n config.NATS, login config.NATSLogin) natsclient.Options {
	return natsclient.Options{
		URL: n.DialURL(), InboxPrefix: n.InboxPrefix, User: login.User, Password: login.Password, Token: login.Token,
		Creds: n.Creds, NKey: n.NKey, Cert: n.Cert, Key: n.Key, CA: n.CA,
	}
}

// withTools connects to NATS and opens the ledger, for as long as serve runs. With a
// cluster secret, the replicas share their writes through a bucket.
func (b backend) withTools(ctx context.Context, options ledger.Options, clusterSecret string, serve func(*mcp.Server) error) (err error) {
	b.broker.Start()
	defer b.broker.Close()
	army := botarmy.New(b.broker, b.monitor)
	options.Monitor = b.monitor
	options.Tasks = army
	if clusterSecret != "" {
		army.Replicated = true
		options.Bucket, err = ledger.OpenBucket(ctx, b.broker.Conn, clusterSecret, options.Window, b.monitor.PartState(monitor.Bucket))
		if err != nil {
			return err
		}
	}
	writes, err := ledger.Open(options)
	if err != nil {
		return err
	}
	err = serve(&mcp.Server{Toolbox: tools.New(army, writes, b.monitor.Panicked), Monitor: b.monitor, Version: Version})
	return errors.Join(err, writes.Close(lateReplyWait))
}
