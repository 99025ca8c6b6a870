package edge

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/sseauth/oauth"
)

// A Route is one thing that the public listener serves.
type Route struct {
	Method, Path string

	open  bool // needs no credential
	serve func(*Server, *request) *outcome.Refusal
}

// Routes lists them all. http.ServeMux is not used because it redirects, and
// clients lose their token on the way.
func Routes() []Route { return routes }

var routes = []Route{
	{Method: http.MethodPost, Path: "/messages", serve: (*Server).postMessage},
	{Method: http.MethodPost, Path: "/mcp", serve: (*Server).postStreamable},
	{Method: http.MethodGet, Path: "/sse", serve: (*Server).openStream},
	{Method: http.MethodGet, Path: "/health", open: true, serve: (*Server).health},
	{Method: http.MethodGet, Path: "/ready", open: true, serve: (*Server).ready},
	{Method: http.MethodGet, Path: oauth.MetadataPath, open: true, serve: (*Server).metadata},
}

// A request is an HTTP request, and what has been learnt of it so far.
type request struct {
	*http.Request
	w      http.ResponseWriter
	conn   *conn
	client netip.Addr

	route    *Route
	secret   string // of /k/SECRET/
	resource string // what follows oauth.MetadataPath
	atRoot   bool   // the route is Options.RootRoute, asked for as "/"
	caller   *sseauth.Caller
	bodyRead bool
	answered bool // a status has been written, or the connection taken over
	hijacked bool
}

func (s *Server) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	r := &request{Request: incoming, w: w, conn: connOf(incoming.Context())}
	defer func() {
		if cause := recover(); cause != nil {
			s.Recorder.Panicked("request", cause)
			if r.answered {
				panic(http.ErrAbortHandler) // so that half a response does not pass for a whole one
			}
			s.refuse(r, &outcome.Refusal{Reason: outcome.InternalFault})
		}
	}()
	r.client = s.clientOf(r)
	s.resolve(r)
	if refused := s.serve(r); refused != nil {
		s.refuse(r, refused)
	}
}

func (s *Server) serve(r *request) *outcome.Refusal {
	if refused := s.checkOrigin(r); refused != nil {
		return refused
	}
	switch {
	case r.route == nil:
		return &outcome.Refusal{Reason: outcome.NoRoute}
	case r.Method == http.MethodOptions:
		r.preflight()
		return nil
	case r.Method != r.route.Method && (r.Method != http.MethodHead || r.route.Method != http.MethodGet):
		// Before authentication, so that a client probing for its transport falls back instead of logging in.
		r.w.Header().Set("Allow", r.route.allow())
		return &outcome.Refusal{Reason: outcome.MethodNotAllowed, Detail: loggableMethod(r.Method),
			Message: "Use " + r.route.Method + " here. " + outcome.MethodNotAllowed.Advice()}
	case r.route.open:
		return r.route.serve(s, r)
	}
	return s.serveCaller(r)
}

func (s *Server) serveCaller(r *request) (refused *outcome.Refusal) {
	if r.caller, refused = s.Auth.Authenticate(r.Request, r.secret, r.client); refused != nil {
		return refused
	}
	// Not yet active, or one caller's half-sent requests could take every connection.
	r.conn.markIdle()
	size := requestBytes + s.MaxBodyBytes
	if r.ContentLength >= 0 {
		size = requestBytes + int(min(r.ContentLength, int64(s.MaxBodyBytes)))
	}
	if refused = s.inFlight.begin(r.caller.Name, size); refused != nil {
		return refused
	}
	defer func() {
		s.inFlight.end(r.caller.Name, size)
		if !r.hijacked {
			r.conn.markIdle()
		}
	}()
	return r.route.serve(s, r)
}

// clientOf believes X-Forwarded-For only from a trusted proxy, and only its last
// value: those before it are the client's own words.
func (s *Server) clientOf(r *request) netip.Addr {
	peer, forwarded := r.conn.address(), r.Header["X-Forwarded-For"]
	if len(forwarded) == 0 || !slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		return peer
	}
	last := forwarded[len(forwarded)-1]
	last = strings.TrimSpace(last[strings.LastIndexByte(last, ',')+1:])
	if client, err := netip.ParseAddr(last); err == nil {
		return client.Unmap().WithZone("")
	} else if client, err := netip.ParseAddrPort(last); err == nil {
		return client.Addr().Unmap().WithZone("")
	}
	return peer
}

// resolve finds the route in [PUBLIC_URL's path][/k/SECRET]/ROUTE[/]. The prefix is
// optional because some proxies strip it.
func (s *Server) resolve(r *request) {
	if rest, prefixed := strings.CutPrefix(r.URL.Path, s.PathPrefix); !prefixed || !s.match(r, rest) {
		s.match(r, r.URL.Path)
	}
}

func (s *Server) match(r *request, path string) bool {
	r.secret = ""
	if rest, keyed := strings.CutPrefix(path, "/k/"); keyed {
		if r.secret, _, _ = strings.Cut(rest, "/"); r.secret == "" {
			return false
		}
		path = rest[len(r.secret):]
	}
	path = strings.TrimSuffix(path, "/")
	if r.atRoot = path == ""; r.atRoot {
		path = s.RootRoute
	} else if path == "/sse/messages" { // from clients that append the endpoint to the stream's URL
		path = "/messages"
	} else if rest, found := strings.CutPrefix(path, oauth.MetadataPath); found && (rest == "" || rest[0] == '/') {
		path, r.resource = oauth.MetadataPath, rest
	}
	for i := range routes {
		if routes[i].Path == path {
			r.route = &routes[i]
			return true
		}
	}
	return false
}

func (r *Route) allow() string {
	if r.Method == http.MethodGet {
		return "GET, HEAD, OPTIONS"
	}
	return "POST, OPTIONS"
}
