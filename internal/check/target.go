package check

import (
	"errors"
	"net/url"
	"strings"

	"aipibridge/internal/access"
)

// The transports, named as their endpoints are.
const (
	transportSSE = "sse"
	transportMCP = "mcp"
)

// A target is a bridge's URL taken apart.
type target struct {
	root      url.URL // the origin and any path prefix
	secret    string  // of a secret path
	transport string  // the endpoint that the URL named, if any
}

// parseTarget takes a base URL or either endpoint. Its errors never quote the
// text, which may hold a secret.
func parseTarget(text string) (target, error) {
	text = strings.TrimSpace(text)
	schemeless := !strings.Contains(text, "://")
	if schemeless {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return target{}, errors.New("the URL must look like https://NAME.ngrok-free.app, with or without /sse or /mcp")
	case u.User != nil || u.RawQuery != "":
		return target{}, errors.New("the URL must have no user or query: the bridge reads no credential there, so set " + tokenVariable)
	}
	t := target{root: url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}}
	if schemeless && t.isLoopback() {
		t.root.Scheme = "http"
	}

	path := strings.TrimRight(u.Path, "/")
	for _, transport := range []string{transportSSE, transportMCP} {
		if rest, found := strings.CutSuffix(path, "/"+transport); found {
			path, t.transport = rest, transport
			break
		}
	}
	if i := strings.LastIndex(path, "/k/"); i >= 0 {
		path, t.secret = path[:i], path[i+len("/k/"):]
	}
	if strings.Contains(t.secret, "/") {
		return target{}, errors.New("a secret path must end the URL, or be followed by /sse or /mcp alone")
	}
	t.root.Path = path
	return t, nil
}

// SameBridge reports whether two URLs have one origin and one path prefix, and no secret path.
func SameBridge(a, b string) bool {
	x, errX := parseTarget(a)
	y, errY := parseTarget(b)
	return errX == nil && errY == nil && x.root == y.root && x.secret == "" && y.secret == ""
}

func (t target) isLoopback() bool { return access.IsLoopback(t.root.Hostname()) }

// public is a route's URL without the secret path.
func (t target) public(route string) *url.URL { return t.at("/" + route) }

// forCaller is a route's URL with the secret path, if there is one.
func (t target) forCaller(route string) *url.URL {
	if t.secret == "" {
		return t.public(route)
	}
	return t.at("/k/" + t.secret + "/" + route)
}

func (t target) at(path string) *url.URL {
	u := t.root
	u.Path += path
	return &u
}

// String is safe to print.
func (t target) String() string {
	if t.secret == "" {
		return t.root.String()
	}
	return t.root.String() + "/k/" + hidden
}
