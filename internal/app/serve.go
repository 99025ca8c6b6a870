// Package app wires the bridge together, and orders its start-up and shutdown.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"aipibridge/internal/admin"
	"aipibridge/internal/config"
	"aipibridge/internal/edge"
	"aipibridge/internal/ledger"
	"aipibridge/internal/receipts"
	"aipibridge/internal/relay"
)

const (
	adminTimeout = 30 * time.Second
	// maxAdminConnections fits within the descriptors that the public listener leaves free.
	maxAdminConnections = 32
)

// A Bridge is a running server.
type Bridge struct {
	PublicAddr, AdminAddr string

	backend *backend
	running *errgroup.Group
}

// Start checks the settings and returns a bridge that listens. Alone, it does not need NATS to be up.
func Start(ctx context.Context, settings *config.Settings, secrets config.Secrets, logOutput io.Writer) (*Bridge, error) {
	b := &Bridge{backend: newBackend(settings.NATS, secrets.NATS, logOutput)}
	if err := b.start(ctx, settings, secrets); err != nil {
		return nil, errors.Join(err, b.backend.close())
	}
	b.backend.recorder.Log().Info("listening", "public", b.PublicAddr, "admin", b.AdminAddr, "version", Version)
	return b, nil
}

// Wait returns once the bridge has shut down, which it does when Start's context ends:
// first the calls in flight finish, and then the ledger, NATS, the journal and the log close.
func (b *Bridge) Wait() error {
	err := b.running.Wait()
	return errors.Join(err, b.backend.close())
}

func (b *Bridge) start(ctx context.Context, settings *config.Settings, secrets config.Secrets) error {
	recorder := b.backend.recorder
	files, err := load(settings, secrets, recorder)
	if err != nil {
		return err
	}
	// Even with no callers file, or the signal would end the process.
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, syscall.SIGHUP)

	publicListener, err := b.listen("HOST and PORT", net.JoinHostPort(settings.Host, strconv.Itoa(int(settings.Port))))
	if err != nil {
		return err
	}
	adminListener, err := b.listen("ADMIN_ADDR", settings.AdminAddr)
	if err != nil {
		return err
	}
	b.PublicAddr, b.AdminAddr = publicListener.Addr().String(), adminListener.Addr().String()
	public, err := b.openPublic(ctx, settings, secrets.ClusterSecret, files)
	if err != nil {
		return err
	}
	adminServer := &http.Server{Handler: admin.Handler(recorder, settings.AdminAddr), ReadTimeout: adminTimeout, WriteTimeout: adminTimeout}

	b.running, ctx = errgroup.WithContext(ctx)
	b.run("listener", func() error { return public.Serve(publicListener) })
	b.run("admin listener", func() error {
		return ignore(adminServer.Serve(edge.LimitConnections(adminListener, maxAdminConnections)), http.ErrServerClosed)
	})
	b.keepRunning(ctx, "reload", func() { files.auth.Watch(ctx, hangUp) })
	if files.certificate != nil {
		b.keepRunning(ctx, "reload", func() { files.certificate.Watch(ctx, recorder) })
	}
	b.run("shutdown", func() error {
		<-ctx.Done()
		recorder.Log().Info("draining")
		defer adminServer.Close()
		deadline, cancel := context.WithTimeout(context.Background(), drainTime(settings.Timeout))
		defer cancel()
		public.Shutdown(deadline)
		return nil
	})
	return nil
}

// openPublic opens the journal and the tools, and returns the server in front of them.
func (b *Bridge) openPublic(ctx context.Context, settings *config.Settings, clusterSecret string, files loaded) (*edge.Server, error) {
	backend := b.backend
	proxies, err := settings.Proxies()
	if err != nil {
		return nil, err
	}
	options := edge.Options{
		PathPrefix: settings.PathPrefix(), RootRoute: settings.RootRoute, AllowedOrigins: settings.AllowedOrigins, TrustedProxies: proxies,
		Heartbeat: settings.Heartbeat, MaxConnections: settings.MaxConnections, MaxBodyBytes: settings.MaxBodyBytes,
		Auth: files.auth, Recorder: backend.recorder, Connected: backend.broker.Connected,
	}
	if files.certificate != nil {
		options.TLS = files.certificate.Config()
	}
	if clusterSecret != "" {
		if options.Relay, err = relay.New(backend.broker, clusterSecret); err != nil {
			return nil, err
		}
	}
	journal, err := receipts.Open(settings.StateDir, journalHooks(backend.recorder))
	if err != nil {
		return nil, err
	}
	backend.onClose(journal.Close)
	if options.MCP, err = backend.open(ctx, ledger.Options{Window: settings.WriteWindow, Journal: journal}, clusterSecret); err != nil {
		return nil, err
	}
	return edge.New(options), nil
}

// run starts a task whose failure shuts the bridge down in good order.
func (b *Bridge) run(what string, task func() error) {
	b.running.Go(func() error { return b.backend.recovering(what, task) })
}

// keepRunning starts a task that lasts as long as ctx, and starts it again after a panic.
func (b *Bridge) keepRunning(ctx context.Context, what string, task func()) {
	b.running.Go(func() error {
		for b.backend.recovering(what, func() error { task(); return nil }) != nil && ctx.Err() == nil {
			time.Sleep(time.Second / 2)
		}
		return nil
	})
}

func (b *Bridge) listen(setting, addr string) (net.Listener, error) {
	// Timeouts and heartbeats find dead peers, and a tunnel has one path.
	plain := net.ListenConfig{KeepAlive: -1}
	plain.SetMultipathTCP(false)
	listener, err := plain.Listen(context.Background(), "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w: stop what uses that address, or change %s", err, setting)
	}
	b.backend.onClose(func() error { return ignore(listener.Close(), net.ErrClosed) })
	return listener, nil
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
