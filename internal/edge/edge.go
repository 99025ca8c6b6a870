// Package edge is the public listener: its routes, its HTTP guards, and the SSE and
// Streamable HTTP transports.
package edge

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
	"aipibridge/internal/relay"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/telemetry"
)

// A tunnel sets none of these limits, so they are the bridge's to keep.
const (
	headerTimeout  = 5 * time.Second
	requestTimeout = 10 * time.Second
	writeTimeout   = 5 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 16 << 10
)

// Loopback stands for every origin on this machine in AllowedOrigins.
const Loopback = "loopback"

// Options are the parts that a Server stands on.
type Options struct {
	PublicURL      string   // as the operator gave it, or ""
	PathPrefix     string   // under which the routes are published
	AllowedOrigins []string // exact origins, and Loopback
	TrustedProxies []netip.Prefix
	Heartbeat      time.Duration
	MaxConnections int
	MaxBodyBytes   int

	Auth      *sseauth.Authenticator
	MCP       *mcp.Server
	Recorder  *telemetry.Recorder
	Connected func() bool  // to NATS
	Relay     *relay.Relay // nil for a bridge that runs alone
	TLS       *tls.Config  // nil for plain HTTP
}

// A Server serves the public routes.
type Server struct {
	Options

	http     http.Server
	sessions *sessions
	work     *work
}

// New returns a server that does not listen yet.
func New(options Options) *Server {
	s := &Server{Options: options, work: newWork()}
	s.sessions = newSessions(s.Recorder, s.Heartbeat)
	s.http = http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout + writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes - 4096, // net/http adds this much
		BaseContext:       func(net.Listener) context.Context { return s.work.ctx },
		ConnContext:       withGuest,
		ErrorLog:          log.New(connectionErrors{s.Recorder}, "", 0),
	}
	s.Recorder.ListStreamsWith(s.sessions.list)
	if s.Relay != nil {
		s.Relay.Serve(s.receiveRelayed)
	}
	return s
}

// Serve serves until Shutdown. It speaks HTTP/1.1 only, since a stream takes over its connection.
func (s *Server) Serve(listener net.Listener) error {
	listener = newDoor(listener, s.MaxConnections, s.Recorder)
	if s.TLS != nil {
		listener = tls.NewListener(listener, s.TLS)
	}
	go s.sessions.sweep(s.work.ctx)
	go s.work.dismissIdle()
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown fails /ready and refuses new work, lets the calls in flight reach their
// callers, and then closes everything. When ctx ends, those calls time out.
func (s *Server) Shutdown(ctx context.Context) {
	s.work.drain(ctx)
	s.sessions.closeAll()
	flushing, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	_ = s.http.Shutdown(flushing) // whoever is still connected after that is cut off
	_ = s.http.Close()
}

// connectionErrors takes net/http's log, which strangers can write to, within the bounds on refusals.
type connectionErrors struct{ recorder *telemetry.Recorder }

func (c connectionErrors) Write(line []byte) (int, error) {
	c.recorder.Refused(telemetry.Refusal{Reason: outcome.BadConnection, Detail: strings.TrimSpace(string(line))})
	return len(line), nil
}
