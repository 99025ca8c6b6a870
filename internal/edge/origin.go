package edge

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// checkOrigin checks the Origin that browsers and some vendors send. Host is not checked:
// a tunnel keeps the public one, and a rebound name brings no token with it.
func (s *Server) checkOrigin(r *request) *outcome.Refusal {
	origins := slices.Compact(r.Header["Origin"])
	if len(origins) == 0 || len(origins) == 1 && origins[0] == "" {
		return nil
	}
	u, isOrigin := parseOrigin(origins[0])
	switch {
	case !isOrigin || len(origins) > 1:
		return &outcome.Refusal{Reason: outcome.OriginNotAllowed, Detail: "Origin is null, or not one scheme and host"}
	case slices.Contains(s.AllowedOrigins, strings.TrimSuffix(u.String(), defaultPorts[u.Scheme])):
	case slices.Contains(s.AllowedOrigins, access.Loopback) && (u.Scheme == "http" || u.Scheme == "https") && access.IsLoopback(u.Hostname()):
	default:
		return &outcome.Refusal{Reason: outcome.OriginNotAllowed, Detail: "Origin " + loggableOrigin(u.String())}
	}
	r.w.Header().Set("Access-Control-Allow-Origin", origins[0])
	r.w.Header().Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
	r.w.Header().Set("Vary", "Origin")
	return nil
}

// parseOrigin accepts a scheme and a host, and nothing more than a slash after them.
func parseOrigin(text string) (*url.URL, bool) {
	const longest = 300
	text = strings.ToLower(strings.TrimSuffix(text, "/"))
	u, err := url.Parse(text)
	return u, err == nil && u.Host != "" && text == u.Scheme+"://"+u.Host && len(text) <= longest
}

// preflight lets an allowed origin send whatever it asks to. The request is judged when it comes.
func (r *request) preflight() {
	header := r.w.Header()
	header.Set("Allow", r.route.allow())
	if r.Header["Origin"] != nil {
		const usual = "Authorization, X-API-Key, Content-Type, Last-Event-ID, MCP-Protocol-Version, Mcp-Method, Mcp-Name"
		header.Set("Access-Control-Allow-Headers", strings.Join(append([]string{usual}, r.Header["Access-Control-Request-Headers"]...), ", "))
		header.Set("Access-Control-Allow-Methods", "GET, HEAD, POST, DELETE, OPTIONS")
		header.Set("Access-Control-Allow-Private-Network", "true")
		header.Set("Access-Control-Max-Age", "600")
	}
	r.writeHeader(http.StatusNoContent)
}
