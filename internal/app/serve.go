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

	"aipibridge/internal/config"
	"aipibridge/internal/ledger"
	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/monitor"
	"aipibridge/internal/server"
	"aipibridge/internal/server/relay"
)

const (
	adminTimeout = 30 * time.Second
	// maxAdminConnections fits within the descriptors that the public listener leaves free.
	maxAdminConnections = 32
	// longestDrain is within the time that supervisors allow for stopping.
	longestDrain = 25 * time.Second
)

// A Bridge is a running server.
type Bridge struct {
	PublicAddr, AdminAddr string

	*backend
	running *errgroup.Group
}

// Start checks the settings and returns a bridge that listens. Alone, it does not need NATS to be up.
func Start(ctx context.Context, settings *config.Settings, secrets config.Secrets, logOutput io.Writer) (*Bridge, error) {
	b := &Bridge{backend: newBackend(settings.NATS, secrets.NATS, logOutput)}
	if err := b.start(ctx, settings, secrets); err != nil {
		return nil, errors.Join(err, b.close())
	}
	b.monitor.Log().Info("listening", "public", b.PublicAddr, "admin", b.AdminAddr, "version", Version)
	return b, nil
}

// Wait returns once the bridge has shut down, which it does when Start's context ends:
// first the calls in flight finish, and then the ledger, NATS, the journal and the log close.
func (b *Bridge) Wait() error {
	err := b.running.Wait()
	return errors.Join(err, b.close())
}

func (b *Bridge) start(ctx context.Context, settings *config.Settings, secrets config.Secrets) error {
	options, err := load(settings, secrets, b.monitor)
	if err != nil {
		return err
	}
	b.monitor.Credentials = options.Auth.Credentials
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
	b.PublicAddr = publicListener.Addr().String()
	b.AdminAddr = adminListener.Addr().String()
	public, err := b.openServer(ctx, settings, secrets.ClusterSecret, options)
	if err != nil {
		return err
	}
	admin := &http.Server{Handler: b.monitor.Handler(settings.AdminAddr), ReadTimeout: adminTimeout, WriteTimeout: adminTimeout}

	b.running, ctx = errgroup.WithContext(ctx)
	b.run("listener", func() error { return public.Serve(publicListener) })
	b.run("admin listener", func() error {
		return admin.Serve(server.LimitConnections(adminListener, maxAdminConnections, func() {}))
	})
	b.keepRunning(ctx, "reload", func() { options.Auth.Watch(ctx, hangUp) })
	b.keepRunning(ctx, "issuer check", func() { options.Auth.WatchIssuer(ctx) })
	if options.Certificate != nil {
		b.keepRunning(ctx, "reload", func() { options.Certificate.Watch(ctx, b.monitor.Reloaded(monitor.Certificate)) })
	}
	if settings.PublicURL != "" && settings.TunnelCheck > 0 {
		report := b.monitor.TunnelChecked(settings.PublicURL)
		b.keepRunning(ctx, "tunnel check", func() { options.Tunnel.Watch(ctx, settings.TunnelCheck, report) })
	}
	b.run("shutdown", func() error {
		<-ctx.Done()
		b.monitor.Log().Info("draining")
		// A call that has just begun may run its course.
		drain, cancel := context.WithTimeout(context.Background(), min(settings.Timeout+time.Second/2, longestDrain))
		defer cancel()
		public.Shutdown(drain)
		return admin.Close()
	})
	return nil
}

// openServer opens the journal and the tools, and returns the server in front of them.
func (b *Bridge) openServer(ctx context.Context, settings *config.Settings, clusterSecret string, options server.Options) (*server.Server, error) {
	journal, err := receipts.Open(settings.StateDir, receipts.Hooks{
		State:  b.monitor.PartState(monitor.Journal),
		Mended: func(detail string) { b.monitor.Mended(monitor.Journal, detail) },
	})
	if err != nil {
		return nil, err
	}
	b.onClose(journal.Close)
	if clusterSecret != "" {
		options.Relay, err = relay.New(b.broker, clusterSecret)
		if err != nil {
			return nil, err
		}
	}
	options.Connected = b.broker.Connected
	options.MCP, err = b.open(ctx, ledger.Options{Window: settings.WriteWindow, Journal: journal}, clusterSecret)
	if err != nil {
		return nil, err
	}
	return server.New(options), nil
}

// run starts a task whose failure shuts the bridge down in good order.
func (b *Bridge) run(what string, task func() error) {
	b.running.Go(func() error {
		if err := b.recovering(what, task); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
}

// keepRunning starts a task that lasts as long as ctx, and starts it again after a panic.
func (b *Bridge) keepRunning(ctx context.Context, what string, task func()) {
	b.running.Go(func() error {
		for ctx.Err() == nil {
			if err := b.recovering(what, func() error { task(); return nil }); err == nil {
				break
			}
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
	b.onClose(func() error { listener.Close(); return nil }) // its server has usually closed it
	return listener, nil
}
