package server

import (
	"net/http"
	"strings"

	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/oauth"
)

// A Route is one thing that the public listener serves.
type Route struct {
	Method, Path string

	public bool // needs no credential
	serve  func(*Server, *request) *outcome.Refusal
}

// Routes lists them all. http.ServeMux is not used because it redirects, and
// clients lose their token on the way.
var Routes = []Route{
	{Method: http.MethodPost, Path: "/messages", serve: (*Server).postMessage},
	{Method: http.MethodPost, Path: "/mcp", serve: (*Server).postMCP},
	{Method: http.MethodGet, Path: "/sse", serve: (*Server).getSSE},
	{Method: http.MethodGet, Path: "/health", public: true, serve: (*Server).health},
	{Method: http.MethodGet, Path: "/ready", public: true, serve: (*Server).ready},
	{Method: http.MethodGet, Path: oauth.MetadataPath, public: true, serve: (*Server).metadata},
}

func (r *Route) takes(method string) bool {
	if method == http.MethodHead {
		method = http.MethodGet
	}
	return method == r.Method
}

func (r *Route) allow() string {
	if r.Method == http.MethodGet {
		return "GET, HEAD, OPTIONS"
	}
	return "POST, OPTIONS"
}

// A target is what a request's path says.
type target struct {
	route    *Route // nil if there is none
	secret   string // of /k/SECRET/
	resource string // what follows oauth.MetadataPath
	atRoot   bool   // the route is Options.RootRoute, asked for as "/"
}

// targetOf reads [PUBLIC_URL's path][/k/SECRET]/ROUTE[/]. The prefix is optional
// because some proxies strip it.
func (s *Server) targetOf(path string) target {
	if t := s.match(strings.TrimPrefix(path, s.PathPrefix)); t.route != nil {
		return t
	}
	return s.match(path)
}

func (s *Server) match(path string) (t target) {
	if rest, keyed := strings.CutPrefix(path, "/k/"); keyed {
		t.secret, _, _ = strings.Cut(rest, "/")
		if t.secret == "" {
			return t
		}
		path = rest[len(t.secret):]
	}
	path = strings.TrimSuffix(path, "/")
	switch {
	case path == "":
		t.atRoot = true
		path = s.RootRoute
	case path == "/sse/messages": // from clients that append the endpoint to the stream's URL
		path = "/messages"
	case strings.HasPrefix(path, oauth.MetadataPath+"/"):
		t.resource = strings.TrimPrefix(path, oauth.MetadataPath)
		path = oauth.MetadataPath
	}
	for i := range Routes {
		if Routes[i].Path == path {
			t.route = &Routes[i]
		}
	}
	return t
}
