package edge

import (
	"net/http"
	"net/netip"
	"runtime"
	"strings"

	"aipibridge/internal/mcp"
	"aipibridge/internal/sseauth"
)

// A Route is one thing that the public listener serves.
type Route struct {
	Method, Path string

	open  bool // needs no credential
	serve func(*Server, *visit)
}

const metadataPath = "/.well-known/oauth-protected-resource"

// Routes lists them all. http.ServeMux is not used because it redirects, and
// clients lose their token on the way.
func Routes() []Route { return routes }

var routes = []Route{
	{Method: http.MethodPost, Path: "/messages", serve: (*Server).postMessage},
	{Method: http.MethodPost, Path: "/mcp", serve: (*Server).postStreamable},
	{Method: http.MethodGet, Path: "/sse", serve: (*Server).openStream},
	{Method: http.MethodGet, Path: "/health", open: true, serve: (*Server).health},
	{Method: http.MethodGet, Path: "/ready", open: true, serve: (*Server).ready},
	{Method: http.MethodGet, Path: metadataPath, open: true, serve: (*Server).metadata},
}

// A visit is one request.
type visit struct {
	http.ResponseWriter
	request *http.Request
	guest   *guest
	client  netip.Addr

	route    *Route
	secret   string // of /k/SECRET/
	resource string // what follows metadataPath
	caller   *sseauth.Caller
	bodyRead bool
	hijacked bool
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	runtime.Gosched() // connections take turns, even one whose next request is always waiting
	v := &visit{ResponseWriter: w, request: r, guest: guestOf(r.Context())}
	v.client = s.clientOf(v)
	s.resolve(v)
	switch {
	case !s.allowOrigin(v):
		s.refuse(v, &foreignOrigin)
	case v.route == nil:
		s.refuse(v, &noRoute)
	case r.Method == http.MethodOptions:
		v.preflight()
	case r.Method != v.route.Method && (r.Method != http.MethodHead || v.route.Method != http.MethodGet):
		// Before authentication, so that a client probing for its transport falls back instead of logging in.
		v.Header().Set("Allow", v.route.allow())
		s.refuse(v, wrongMethod(r.Method, v.route))
	case v.route.open:
		v.route.serve(s, v)
	default:
		s.serveCaller(v)
	}
}

func (s *Server) serveCaller(v *visit) {
	caller, denial := s.Auth.Authenticate(v.request, v.secret, v.client)
	if denial != nil {
		s.refuse(v, denied(denial))
		return
	}
	v.caller = caller
	// Before the body is read, so that the rate also bounds the bodies in memory.
	if wait := caller.Meter.TakeRequests(1); wait > 0 {
		s.refuse(v, protocolRefusal(mcp.OverRate(wait)))
		return
	}
	if !s.work.begin() {
		s.refuse(v, &draining)
		return
	}
	defer s.work.end()
	// Not yet protected, or one caller's half-sent requests could fill the door.
	v.guest.rest()
	v.route.serve(s, v)
	if !v.hijacked {
		v.guest.rest()
	}
}

// resolve finds the route in [PUBLIC_URL's path][/k/SECRET]/ROUTE[/]. The prefix is
// optional because some proxies strip it.
func (s *Server) resolve(v *visit) {
	path := v.request.URL.Path
	if rest, prefixed := strings.CutPrefix(path, s.PathPrefix); !prefixed || !v.match(rest) {
		v.match(path)
	}
}

func (v *visit) match(path string) bool {
	v.secret = ""
	if rest, keyed := strings.CutPrefix(path, "/k/"); keyed {
		if v.secret, _, _ = strings.Cut(rest, "/"); v.secret == "" {
			return false
		}
		path = rest[len(v.secret):]
	}
	path = strings.TrimSuffix(path, "/")
	if path == "/sse/messages" { // from clients that append the endpoint to the stream's URL
		path = "/messages"
	} else if rest, found := strings.CutPrefix(path, metadataPath); found && (rest == "" || rest[0] == '/') {
		path, v.resource = metadataPath, rest
	}
	for i := range routes {
		if routes[i].Path == path {
			v.route = &routes[i]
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
