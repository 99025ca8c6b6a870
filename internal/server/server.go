// Package server is the public listener: its routes, its limits on connections and
// requests, and the SSE and Streamable HTTP transports. Start reading at request.go.
package server

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/server/relay"
	"aipibridge/internal/sseauth"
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
	// closeTimeout is how long the last bytes may take to leave when the bridge closes a connection.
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

	Auth        *sseauth.Authenticator
	MCP         *mcp.Server
	Monitor     *monitor.Monitor
	Tunnel      *Tunnel
	Connected   func() bool  // to NATS
	Relay       *relay.Relay // nil for a bridge that runs alone
	Certificate *Certificate // nil for plain HTTP
}

// A Server serves the public routes.
type Server struct {
	Options

	http     http.Server
	sessions *sessions
	inFlight *inFlight
}

// New returns a server that does not listen yet.
func New(options Options) *Server {
	s := &Server{Options: options, inFlight: newInFlight()}
	s.MaxConnections = withinDescriptorLimit(s.MaxConnections, s.Monitor.Log())
	s.sessions = newSessions(s.Heartbeat, maxStreams(s.MaxConnections), s.Monitor)
	s.http = http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout + writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes - 4096, // net/http adds this much
		BaseContext:       func(net.Listener) context.Context { return s.inFlight.ctx },
		ConnContext:       withConn,
		ErrorLog:          log.New(connectionErrors{s.Monitor}, "", 0),
	}
	if s.Relay != nil {
		s.sessions.newID = s.Relay.NewSessionID
		s.Relay.Serve(s.acceptRelayed)
	}
	return s
}

// Serve serves until Shutdown, and then returns http.ErrServerClosed. It speaks HTTP/1.1 only,
// since a stream takes over its connection.
func (s *Server) Serve(listener net.Listener) error {
	listener = LimitConnections(listener, s.MaxConnections, func() {
		s.Monitor.Refused(monitor.Event{Reason: outcome.TooManyConnections, Detail: "a connection was closed to stay within MAX_CONNECTIONS"})
	})
	if s.Certificate != nil {
		listener = tls.NewListener(listener, s.Certificate.config())
	}
	go func() {
		for s.inFlight.ctx.Err() == nil {
			s.sessions.expire(<-time.After(time.Second / 2))
		}
	}()
	return s.http.Serve(listener)
}

// Shutdown fails /ready and refuses new requests, lets the calls in flight reach their
// callers, and then closes everything. Calls that outlast the drain time out.
func (s *Server) Shutdown(drain time.Duration) {
	s.inFlight.drain(drain)
	s.sessions.close()
	flushing, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = s.http.Shutdown(flushing) // whoever is still connected after that is cut off
	_ = s.http.Close()
}
