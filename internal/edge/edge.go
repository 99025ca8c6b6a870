// Package edge is the public listener: its routes, its limits on connections and
// requests, and the HTTP side of the SSE and Streamable HTTP transports.
package edge

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
	"aipibridge/internal/relay"
	"aipibridge/internal/sse"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/telemetry"
)

// A tunnel sets none of these limits, so they are the bridge's to keep.
const (
	headerTimeout  = 5 * time.Second
	requestTimeout = 10 * time.Second
	writeTimeout   = 5 * time.Second
	maxHeaderBytes = 16 << 10
	// A proxy must close an idle connection first, or it may send a request just as the
	// bridge closes. Common ones wait between one and fifteen minutes.
	idleTimeout = 16 * time.Minute
	// closeTimeout is how long the last responses may take to leave at shutdown.
	closeTimeout = 250 * time.Millisecond
)

// Options are the settings and parts that a Server stands on.
type Options struct {
	PathPrefix     string   // under which the routes are published
	RootRoute      string   // the route that PUBLIC_URL ends in, if any, which a proxy may turn into "/"
	AllowedOrigins []string // exact origins in lower case, and access.Loopback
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
	sessions *sse.Table
	inFlight *inFlight
	workers  workers
}

// New returns a server that does not listen yet.
func New(options Options) *Server {
	s := &Server{Options: options, inFlight: newInFlight(), workers: make(workers)}
	s.MaxConnections = withinDescriptorLimit(s.MaxConnections, s.Recorder)
	s.http = http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout + writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes - 4096, // net/http adds this much
		BaseContext:       func(net.Listener) context.Context { return s.inFlight.ctx },
		ConnContext:       withConn,
		ErrorLog:          log.New(connectionErrors{s.Recorder}, "", 0),
	}
	newID := func([32]byte) string { return rand.Text() }
	if s.Relay != nil {
		newID = s.Relay.NewSessionID
	}
	s.sessions = sse.NewTable(sse.Options{Heartbeat: s.Heartbeat, MaxStreams: maxStreams(s.MaxConnections), NewID: newID, Recorder: s.Recorder})
	s.Recorder.ListStreamsWith(s.sessions.List)
	if s.Relay != nil {
		s.Relay.Serve(s.Recorder, s.acceptRelayed)
	}
	return s
}

// Serve serves until Shutdown. It speaks HTTP/1.1 only, since a stream takes over its connection.
func (s *Server) Serve(listener net.Listener) error {
	listener = &limiter{Listener: listener, limit: s.MaxConnections, onEvict: func() {
		s.Recorder.Refused(telemetry.Refusal{Reason: outcome.TooManyConnections, Detail: "a connection was closed to stay within MAX_CONNECTIONS"})
	}}
	if s.TLS != nil {
		listener = tls.NewListener(listener, s.TLS)
	}
	go s.sessions.Sweep(s.inFlight.ctx)
	go s.workers.stopIdle(s.inFlight.drained)
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown fails /ready and refuses new requests, lets the calls in flight reach their
// callers, and then closes everything. When ctx ends, those calls time out.
func (s *Server) Shutdown(ctx context.Context) {
	s.inFlight.drain(ctx)
	s.sessions.Close()
	flushing, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = s.http.Shutdown(flushing) // whoever is still connected after that is cut off
	_ = s.http.Close()
}
