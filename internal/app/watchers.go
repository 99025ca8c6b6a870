package app

import (
	"context"
	"os"
	"time"

	"aipibridge/internal/config"
	"aipibridge/internal/monitor"
	"aipibridge/internal/server"
)

// startWatchers watches the files, the issuer and the tunnel until ctx ends.
func startWatchers(ctx context.Context, settings *config.Settings, options server.Options, hangUp chan os.Signal) {
	m := options.Monitor
	go keepRunning(m, "reload", func() { options.Auth.Watch(ctx, hangUp) })
	go keepRunning(m, "issuer check", func() { options.Auth.WatchIssuer(ctx) })
	if options.Certificate != nil {
		go keepRunning(m, "reload", func() { options.Certificate.Watch(ctx, m.Reloaded(monitor.Certificate)) })
	}
	if settings.PublicURL != "" && settings.TunnelCheck > 0 {
		report := m.TunnelChecked(settings.PublicURL)
		go keepRunning(m, "tunnel check", func() { options.Tunnel.Watch(ctx, settings.TunnelCheck, report) })
	}
}

// keepRunning runs a task, and starts it again after a panic.
func keepRunning(m *monitor.Monitor, what string, task func()) {
	defer func() {
		if cause := recover(); cause != nil {
			m.Panicked(what, cause)
			time.Sleep(time.Second / 2)
			go keepRunning(m, what, task)
		}
	}()
	task()
}
