package server

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

// An origin as browsers write it. No generated secret fits into one: each has an underscore.
var originPattern = regexp.MustCompile(`^[a-z-]{1,20}://([a-z0-9.-]{1,253}|\[[0-9a-f:]{2,39}\])(:\d{1,5})?$`)

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// checkOrigin checks the Origin that browsers and some vendors send. Host is not checked:
// a tunnel keeps the public one, and a rebound name brings no token with it.
func (s *Server) checkOrigin(r *request) *outcome.Refusal {
	sent := strings.Join(slices.Compact(r.Header["Origin"]), " ")
	if sent == "" {
		return nil
	}
	origin := strings.ToLower(strings.TrimSuffix(sent, "/"))
	if !s.allows(origin) {
		// Whole, since the operator may have to copy it into ALLOWED_ORIGINS.
		if !originPattern.MatchString(origin) {
			origin = "is null, or not one scheme and host"
		}
		return &outcome.Refusal{Reason: outcome.OriginNotAllowed, Detail: "Origin " + origin}
	}
	r.w.Header().Set("Access-Control-Allow-Origin", sent)
	r.w.Header().Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
	r.w.Header().Set("Vary", "Origin")
	return nil
}

func (s *Server) allows(origin string) bool {
	u, err := url.Parse(origin)
	if err != nil || origin != u.Scheme+"://"+u.Host {
		return false
	}
	defaultPort, isWeb := defaultPorts[u.Scheme]
	if isWeb && access.IsLoopback(u.Hostname()) && slices.Contains(s.AllowedOrigins, access.Loopback) {
		return true
	}
	return slices.Contains(s.AllowedOrigins, strings.TrimSuffix(origin, defaultPort))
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
