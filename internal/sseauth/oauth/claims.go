package oauth

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"aipibridge/internal/access"

	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An issuer's clock may run this far ahead. Expiry gets no such leeway.
const clockSkew = time.Minute

// A Token is what a valid access token proves.
type Token struct {
	Subject string
	Scopes  string     // as the issuer gave them, for the log
	Tools   access.Set // those that its scopes allow
	Expires time.Time
}

// claims are the same in a JWT (RFC 9068) and in an introspection (RFC 7662).
type claims struct {
	Issuer       string           `json:"iss"`
	Subject      string           `json:"sub"`
	Audience     stringList       `json:"aud"`
	Expires      *jwt.NumericDate `json:"exp"`
	NotBefore    *jwt.NumericDate `json:"nbf"`
	Scope        stringList       `json:"scope"`
	ScopeAsSCP   stringList       `json:"scp"` // the name at Entra ID and Okta
	Confirmation jsontext.Value   `json:"cnf"`

	// An issuer also calls a refresh token active, and no one claim tells them apart.
	TokenType string `json:"token_type"` // RFC 7662 makes it optional
	TokenUse  string `json:"token_use"`  // Ory Hydra and Cognito
	Type      string `json:"typ"`        // Keycloak
}

var errMalformed = invalid("its claims are malformed")

// A stringList is written as one string, a list or null.
type stringList []string

func (l *stringList) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(l))
}

func (l stringList) String() string { return strings.Join(l, " ") }

// check returns what the issuer's claims prove. It leaves the expiry to Verify, which
// must also judge that of a cached token.
func (c claims) check(resource Resource) (Token, error) {
	switch {
	case c.Issuer != resource.Issuer:
		return Token{}, invalid("its issuer is not OAUTH_ISSUER")
	case !c.isAccessToken():
		return Token{}, invalid("it is not a bearer access token")
	case !slices.ContainsFunc(c.Audience, resource.isNamedBy):
		return Token{}, invalid(fmt.Sprintf("its audience %.100q is neither PUBLIC_URL nor OAUTH_AUDIENCE", c.Audience))
	case c.Subject == "":
		return Token{}, invalid("it has no subject")
	case c.Expires == nil:
		return Token{}, invalid("it has no expiry")
	case c.NotBefore.Time().After(time.Now().Add(clockSkew)):
		return Token{}, invalid("it is not valid yet")
	case len(c.Confirmation) > 0 && c.Confirmation.Kind() != 'n':
		return Token{}, invalid("it is bound to a key, and only bearer tokens are supported")
	}
	token := Token{Subject: c.Subject, Scopes: slices.Concat(c.Scope, c.ScopeAsSCP).String(), Expires: c.Expires.Time()}
	switch {
	case c.hasScope(resource.WriteScope):
		token.Tools = access.All
	case c.hasScope(resource.ReadScope):
		token.Tools = access.ReadOnly
	}
	return token, nil
}

func (c claims) isAccessToken() bool {
	among := func(value string, words ...string) bool { return slices.Contains(words, strings.ToLower(value)) }
	return among(c.TokenType, "", "bearer", "access_token", "access") &&
		among(c.TokenUse, "", "access_token", "access") &&
		!among(c.Type, "refresh", "offline", "id", "logout", "dpop")
}

// hasScope allows for Entra ID, where a client asks for URI/name and scp then holds only the name.
func (c claims) hasScope(scope string) bool {
	scp := strings.Fields(c.ScopeAsSCP.String())
	granted := slices.Concat(strings.Fields(c.Scope.String()), scp)
	name := scope[strings.LastIndexByte(scope, '/')+1:]
	return slices.Contains(granted, scope) || slices.Contains(scp, name)
}
