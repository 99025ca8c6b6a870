// Package oauth makes the bridge an OAuth resource server: it describes itself
// to clients, and checks their access tokens with one issuer.
package oauth

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/outcome"
)

// MetadataPath is where a resource describes itself (RFC 9728).
const MetadataPath = "/.well-known/oauth-protected-resource"

// A client names as its resource the URL that it was given, which ends in one of these.
var endpoints = []string{"", "/mcp", "/sse"}

// A Resource is the bridge as OAuth clients know it. The zero value is a bridge
// without OAuth, which advertises nothing.
type Resource struct {
	URL      string // public, with no trailing slash
	Issuer   string
	Audience string // accepted besides URL, or ""

	ReadScope, WriteScope string // as clients ask for them; writing includes reading
}

func (r Resource) scopes() []string { return slices.Compact([]string{r.ReadScope, r.WriteScope}) }

var scopeSyntax = regexp.MustCompile(`^[!#-\[\]-~]+$`) // RFC 6749, 3.3

func (r Resource) checkScopes() error {
	if !scopeSyntax.MatchString(r.ReadScope) || !scopeSyntax.MatchString(r.WriteScope) {
		return errors.New("OAUTH_READ_SCOPE and OAUTH_WRITE_SCOPE must each be one scope, with no space or quote")
	}
	return nil
}

// challenged holds the refusals that carry WWW-Authenticate, with their error codes.
// RFC 6750 names an error only when a token was sent.
var challenged = map[outcome.Reason]string{
	outcome.MissingToken:           "",
	outcome.TokenInQuery:           "",
	outcome.ConflictingCredentials: "invalid_request",
	outcome.InvalidToken:           "invalid_token",
	outcome.ExpiredToken:           "invalid_token",
	outcome.InsufficientScope:      "insufficient_scope",
}

// EndpointOf says which transport's URL a request's path belongs to.
func EndpointOf(path string) string {
	if strings.HasSuffix(strings.TrimSuffix(path, "/"), "/mcp") {
		return "/mcp"
	}
	return "/sse"
}

// Challenge returns the WWW-Authenticate value of a refusal at endpoint, or "" if it has
// none. It always names both scopes: a client that asked for read alone would never be
// shown the tools that write, and so would never ask for more.
func (r Resource) Challenge(endpoint string, reason outcome.Reason) string {
	code, found := challenged[reason]
	if !found {
		return ""
	}
	challenge := `Bearer realm="aipi-bridge"`
	if code != "" {
		challenge += `, error="` + code + `"`
	}
	if r.Issuer != "" {
		challenge += `, scope="` + strings.Join(r.scopes(), " ") + `", resource_metadata="` + r.URL + MetadataPath + endpoint + `"`
	}
	return challenge
}

// Metadata returns the RFC 9728 document for path, which is what follows the
// well-known name: an endpoint, with or without the public URL's own path.
func (r Resource) Metadata(path string) ([]byte, bool) {
	public, err := url.Parse(r.URL)
	if err != nil || r.Issuer == "" {
		return nil, false
	}
	path = strings.TrimSuffix(path, "/")
	i := slices.IndexFunc(endpoints, func(e string) bool { return path == e || path == public.Path+e })
	if i < 0 {
		return nil, false
	}
	document, err := json.Marshal(struct {
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Issuers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported"`
		Methods  []string `json:"bearer_methods_supported"`
	}{r.URL + endpoints[i], "AIPI bridge", []string{r.Issuer}, r.scopes(), []string{"header"}})
	return document, err == nil
}

// isNamedBy reports whether an entry of a token's audience means this bridge.
func (r Resource) isNamedBy(audience string) bool {
	endpoint, ok := strings.CutPrefix(strings.TrimSuffix(audience, "/"), r.URL)
	if ok && slices.Contains(endpoints, endpoint) {
		return true
	}
	return r.Audience != "" && audience == r.Audience
}
