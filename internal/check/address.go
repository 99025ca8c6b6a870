package check

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"aipibridge/internal/access"
)

// The endpoints of the two transports.
const (
	overSSE = "/sse"
	overMCP = "/mcp"
)

// An address is a bridge's URL taken apart.
type address struct {
	base     string // the origin and any path prefix, which are safe to print
	secret   string // of a secret path
	endpoint string // that the URL named, if any
	exposed  bool   // plain HTTP to another machine
}

var pathParts = regexp.MustCompile(`^(.*?)(?:/k/([^/]+))?(/sse|/mcp)?/*$`)

// parseAddress takes a base URL or either endpoint. Its errors never quote the
// text, which may hold a secret.
func parseAddress(text string) (address, error) {
	invalid := errors.New("the URL must look like https://NAME.ngrok-free.app, and may end in a secret path and in /sse or /mcp. " +
		"It takes no user or query: a token belongs in AIPI_BRIDGE_MCP_TOKEN")
	text = strings.TrimSpace(text)
	schemeless := !strings.Contains(text, "://")
	if schemeless {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return address{}, invalid
	}
	loopback := access.IsLoopback(u.Hostname())
	if schemeless && loopback {
		u.Scheme = "http"
	}
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	parts := pathParts.FindStringSubmatch(u.EscapedPath())
	if !isHTTP || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || strings.Contains(parts[1], "/k/") {
		return address{}, invalid
	}
	return address{u.Scheme + "://" + strings.ToLower(u.Host) + parts[1], parts[2], parts[3], u.Scheme == "http" && !loopback}, nil
}

// SameBridge reports whether two URLs have one origin and one path prefix.
func SameBridge(a, b string) bool {
	x, _ := parseAddress(a)
	y, err := parseAddress(b)
	return err == nil && x.base == y.base
}

// url includes the secret path, if there is one.
func (a address) url(endpoint string) string {
	if a.secret == "" {
		return a.base + endpoint
	}
	return a.base + "/k/" + a.secret + endpoint
}
