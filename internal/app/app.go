// Package app wires the bridge together, and orders its start-up and shutdown.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"aipibridge/internal/access"
	"aipibridge/internal/admin"
	"aipibridge/internal/config"
	"aipibridge/internal/edge"
	"aipibridge/internal/ledger"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/receipts"
	"aipibridge/internal/relay"
	"aipibridge/internal/telemetry"
)

// A Bridge is a running server.
type Bridge struct {
	PublicAddr, AdminAddr string
	running               *errgroup.Group
}

// Wait returns once the bridge has shut down, which it does when Start's context ends.
func (b *Bridge) Wait() error { return b.running.Wait() }

// Start checks the settings and returns a bridge that listens. Alone, it does not need NATS to be up.
func Start(ctx context.Context, settings *config.Settings, log *slog.Logger) (_ *Bridge, err error) {
	recorder := newRecorder(log)
	files, err := load(settings, recorder)
	if err != nil {
		return nil, err
	}
	var undo cleanup
	defer func() {
		if err != nil {
			err = errors.Join(err, undo.run())
		}
	}()

	// Even with no callers file, or the signal would end the process.
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, syscall.SIGHUP)
	undo.add(func() error { signal.Stop(hangUp); return nil })

	public, err := listen("HOST and PORT", net.JoinHostPort(settings.Host, strconv.Itoa(int(settings.Port))), &undo)
	if err != nil {
		return nil, err
	}
	private, err := listen("ADMIN_ADDR", settings.AdminAddr, &undo)
	if err != nil {
		return nil, err
	}
	journal, err := receipts.Open(settings.StateDir)
	if err != nil {
		return nil, err
	}
	undo.add(journal.Close)

	client := natsclient.New(natsOptions(settings.NATS), recorder)
	proxies, err := settings.Proxies()
	if err != nil {
		return nil, err
	}
	front := edge.Options{
		PublicURL: settings.PublicURL, PathPrefix: settings.PathPrefix(), AllowedOrigins: settings.AllowedOrigins, TrustedProxies: proxies,
		Heartbeat: settings.Heartbeat, MaxConnections: settings.MaxConnections, MaxBodyBytes: settings.MaxBodyBytes,
		Auth: files.auth, Recorder: recorder, Connected: client.Connected,
	}
	if files.clusterSecret != "" {
		if front.Relay, err = relay.New(client, files.clusterSecret); err != nil {
			return nil, err
		}
	}
	client.Start()
	undo.add(func() error { client.Close(); return nil })
	books := ledger.Options{Window: settings.WriteWindow, Journal: journal, Recorder: recorder}
	if files.clusterSecret != "" {
		if books.Store, err = ledger.OpenBucket(ctx, client.Conn, files.clusterSecret, settings.WriteWindow); err != nil {
			return nil, err
		}
	}
	protocol, writes, err := openCore(client, books)
	if err != nil {
		return nil, err
	}
	front.MCP = protocol
	if files.certificate != nil {
		front.TLS = files.certificate.Config()
	}
	server := edge.New(front)
	operator := &http.Server{Handler: admin.Handler(recorder, settings.AdminAddr), ReadTimeout: adminTimeout, WriteTimeout: adminTimeout}

	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return server.Serve(public) })
	running.Go(func() error { return ignore(operator.Serve(private), http.ErrServerClosed) })
	running.Go(func() error { files.auth.Watch(ctx, hangUp); return nil })
	if files.certificate != nil {
		running.Go(func() error { files.certificate.Watch(ctx, recorder); return nil })
	}
	running.Go(func() error {
		<-ctx.Done()
		log.Info("draining")
		deadline, cancel := context.WithTimeout(context.Background(), drainTime(settings.Timeout))
		defer cancel()
		server.Shutdown(deadline)
		return errors.Join(writes.Close(deadline), operator.Close(), undo.run())
	})

	bridge := &Bridge{PublicAddr: public.Addr().String(), AdminAddr: private.Addr().String(), running: running}
	log.Info("listening", "public", bridge.PublicAddr, "admin", bridge.AdminAddr, "version", Version)
	return bridge, nil
}

const adminTimeout = 30 * time.Second

// drainTime lets a call that has just begun run its course, within what supervisors allow.
func drainTime(callTimeout time.Duration) time.Duration {
	return min(callTimeout+time.Second/2, 25*time.Second)
}

func newRecorder(log *slog.Logger) *telemetry.Recorder {
	return telemetry.New(log, Build(), access.All.Names())
}

func natsOptions(n config.NATS) natsclient.Options {
	return natsclient.Options{URL: n.URL, InboxPrefix: n.InboxPrefix, Creds: n.Creds, NKey: n.NKey, Cert: n.Cert, Key: n.Key, CA: n.CA}
}

func listen(setting, addr string, undo *cleanup) (net.Listener, error) {
	// Timeouts and heartbeats find dead peers, and a tunnel has one path.
	plain := net.ListenConfig{KeepAlive: -1}
	plain.SetMultipathTCP(false)
	listener, err := plain.Listen(context.Background(), "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w: stop what uses that address, or change %s", err, setting)
	}
	undo.add(func() error { return ignore(listener.Close(), net.ErrClosed) })
	return listener, nil
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// A cleanup closes what was opened, last first.
type cleanup []func() error

func (c *cleanup) add(step func() error) { *c = append(cleanup{step}, *c...) }

func (c *cleanup) run() (err error) {
	for _, step := range *c {
		err = errors.Join(err, step())
	}
	return err
}
