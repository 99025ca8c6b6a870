package server

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"aipibridge/internal/mcp"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth"
)

// A request is an HTTP request, and what has been learnt of it so far.
type request struct {
	*http.Request
	target
	w        http.ResponseWriter
	conn     *conn
	caller   *sseauth.Caller
	body     []byte // nil until all of it is read
	answered bool   // a status has been written, or a stream has taken the connection over
}

func (s *Server) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	r := &request{Request: incoming, w: w, conn: connOf(incoming.Context())}
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		s.Monitor.Panicked("request", cause)
		if r.answered {
			panic(http.ErrAbortHandler) // so that half a response does not pass for a whole one
		}
		s.refuse(r, &outcome.Refusal{Reason: outcome.InternalFault})
	}()
	r.target = s.targetOf(r.URL.Path)
	if refused := s.serve(r); refused != nil {
		s.refuse(r, refused)
	}
	s.noticeTunnel(r)
}

// serve takes every request through the same checks, and then to its route.
func (s *Server) serve(r *request) (refused *outcome.Refusal) {
	if refused := s.checkOrigin(r); refused != nil {
		return refused
	}
	switch {
	case r.route == nil:
		return &outcome.Refusal{Reason: outcome.NoRoute}
	case r.Method == http.MethodOptions:
		r.preflight()
		return nil
	case !r.route.takes(r.Method):
		// Before authentication, so that a client probing for its transport falls back instead of logging in.
		r.w.Header().Set("Allow", r.route.allow())
		advice := "Use " + r.route.Method + " here. " + outcome.MethodNotAllowed.Advice()
		return &outcome.Refusal{Reason: outcome.MethodNotAllowed, Detail: monitor.Shorten(r.Method), Message: advice}
	case r.route.public:
		return r.route.serve(s, r)
	}

	r.caller, refused = s.Auth.Authenticate(r.Request, r.secret, s.clientOf(r))
	if refused != nil {
		return refused
	}
	// Not yet active, or one caller's half-sent requests could take every connection.
	r.conn.markIdle()
	if refused := s.inFlight.begin(r.caller.Grant, 1); refused != nil {
		return refused
	}
	defer s.inFlight.end(r.caller.Grant, 1)
	if r.Method == http.MethodPost {
		if refused := r.readBody(s.MaxBodyBytes); refused != nil {
			return refused
		}
		if refused := r.conn.markActive(); refused != nil {
			return refused
		}
		defer r.conn.markIdle()
	}
	return r.route.serve(s, r)
}

// parse reads the body as the request's caller.
func (r *request) parse(peer mcp.Peer) (*mcp.Batch, *outcome.Refusal) {
	peer.Grant = r.caller.Grant
	peer.Trace = mcp.NewTrace(strings.Join(r.Header["Traceparent"], ","), strings.Join(r.Header["Tracestate"], ","))
	batch, refused := mcp.Parse(r.body, peer)
	if refused != nil {
		return nil, refused
	}
	// Toolbox.Run would refuse these tools too, but only a status makes a client log in again.
	if challenge := r.caller.ScopeChallenge(batch.Tools); challenge != "" {
		return nil, &outcome.Refusal{Reason: outcome.InsufficientScope, Challenge: challenge}
	}
	return batch, nil
}

func (s *Server) clientOf(r *request) netip.Addr {
	if client := s.forwardedFor(r); client.IsValid() {
		return client
	}
	return parseAddr(r.RemoteAddr)
}

// forwardedFor believes X-Forwarded-For only from a trusted proxy, and only its last
// value: those before it are the client's own words. It is zero for any other request.
func (s *Server) forwardedFor(r *request) netip.Addr {
	forwarded := strings.Join(r.Header["X-Forwarded-For"], ",")
	if forwarded == "" {
		return netip.Addr{}
	}
	peer := parseAddr(r.RemoteAddr)
	if !slices.ContainsFunc(s.TrustedProxies, func(proxy netip.Prefix) bool { return proxy.Contains(peer) }) {
		return netip.Addr{}
	}
	last := forwarded[strings.LastIndexByte(forwarded, ',')+1:]
	return parseAddr(strings.TrimSpace(last))
}

// parseAddr reads an address with or without a port. It is zero for any other text.
func parseAddr(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	addr := withPort.Addr()
	if err != nil {
		addr, _ = netip.ParseAddr(text)
	}
	return addr.Unmap().WithZone("")
}
