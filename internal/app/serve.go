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

	"aipibridge/internal/config"
	"aipibridge/internal/ledger"
	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/mcp"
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

// Serve runs the bridge until ctx ends, and tells listening its addresses once it serves. Alone, it does not
// need NATS to be up. At the end the calls in flight finish, and then the ledger, NATS, the journal and the log close.
func Serve(ctx context.Context, settings *config.Settings, secrets config.Secrets, logOutput io.Writer, listening func(public, admin string)) error {
	b := newBackend(settings.NATS, secrets.NATS, logOutput)
	m := b.monitor
	defer m.Close()
	options, err := load(settings, secrets, m)
	if err != nil {
		return err
	}
	m.Credentials = options.Auth.Credentials
	options.Connected = b.broker.Connected
	if secrets.ClusterSecret != "" {
		options.Relay = relay.New(b.broker, secrets.ClusterSecret)
	}
	// Even with no callers file, or the signal would end the process.
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, syscall.SIGHUP)

	public, err := listen("HOST and PORT", net.JoinHostPort(settings.Host, strconv.Itoa(int(settings.Port))))
	if err != nil {
		return err
	}
	admin, err := listen("ADMIN_ADDR", settings.AdminAddr)
	if err != nil {
		return err
	}
	journal, err := receipts.Open(settings.StateDir, receipts.Hooks{
		State:  m.PartState(monitor.Journal),
		Mended: func(detail string) { m.Mended(monitor.Journal, detail) },
	})
	if err != nil {
		return err
	}
	err = b.withTools(ctx, ledger.Options{Window: settings.WriteWindow, Journal: journal}, secrets.ClusterSecret, func(tools *mcp.Server) error {
		options.MCP = tools
		startWatchers(ctx, settings, options, hangUp)
		m.Log().Info("listening", "public", public.Addr().String(), "admin", admin.Addr().String(), "version", Version)
		listening(public.Addr().String(), admin.Addr().String())
		return serveUntilDrained(ctx, settings, server.New(options), public, admin)
	})
	return errors.Join(err, journal.Close())
}

func listen(setting, addr string) (net.Listener, error) {
	// Timeouts and heartbeats find dead peers, and a tunnel has one path.
	plain := net.ListenConfig{KeepAlive: -1}
	plain.SetMultipathTCP(false)
	listener, err := plain.Listen(context.Background(), "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w: stop what uses that address, or change %s", err, setting)
	}
	return listener, nil
}

// serveUntilDrained also shuts down in good order if a listener fails.
func serveUntilDrained(ctx context.Context, settings *config.Settings, s *server.Server, public, admin net.Listener) (err error) {
	adminServer := &http.Server{Handler: s.Monitor.Handler(settings.AdminAddr), ReadTimeout: adminTimeout, WriteTimeout: adminTimeout}
	defer adminServer.Close()
	failed := make(chan error, 2)
	go func() { failed <- s.Serve(public) }()
	go func() { failed <- adminServer.Serve(server.LimitConnections(admin, maxAdminConnections, func() {})) }()
	select {
	case <-ctx.Done():
	case err = <-failed:
	}

	s.Monitor.Log().Info("draining")
	// A call that has just begun may run its course.
	s.Shutdown(min(settings.Timeout+time.Second/2, longestDrain))
	return err
}
