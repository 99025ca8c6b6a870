package oauth

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json/jsontext"
)

// An issuer's clock may run this far ahead. Expiry gets no such allowance.
const clockSkew = time.Minute

// Access is what a valid token proves.
type Access struct {
	Subject     string
	Read, Write bool
	Expires     time.Time
}

// claims are the same in a JWT (RFC 9068) and in an introspection (RFC 7662).
type claims struct {
	Issuer       string           `json:"iss"`
	Subject      string           `json:"sub"`
	Audience     jwt.Audience     `json:"aud"`
	Expires      *jwt.NumericDate `json:"exp"`
	NotBefore    *jwt.NumericDate `json:"nbf"`
	Scope        jwt.Audience     `json:"scope"` // a string or a list, as an audience is
	ScopeAsSCP   jwt.Audience     `json:"scp"`   // the name at Entra ID and Okta
	Confirmation jsontext.Value   `json:"cnf"`
}

// access checks claims that are known to come from the issuer.
func (c claims) access(resource Resource, now time.Time) (Access, error) {
	switch {
	case c.Issuer != resource.Issuer:
		return Access{}, invalid("its issuer is not OAUTH_ISSUER")
	case !slices.ContainsFunc(c.Audience, resource.isNamedBy):
		return Access{}, invalid(fmt.Sprintf("its audience %.100q is not PUBLIC_URL", strings.Join(c.Audience, " ")))
	case c.Subject == "":
		return Access{}, invalid("it has no subject")
	case c.Expires == nil:
		return Access{}, invalid("it has no expiry")
	case !now.Before(c.Expires.Time()):
		return Access{}, ErrExpired
	case c.NotBefore.Time().After(now.Add(clockSkew)):
		return Access{}, invalid("it is not valid yet")
	case len(c.Confirmation) > 0 && c.Confirmation.Kind() != 'n':
		return Access{}, invalid("it is bound to a key, and only bearer tokens are supported")
	}
	scopes := strings.Fields(strings.Join(slices.Concat(c.Scope, c.ScopeAsSCP), " "))
	write := slices.Contains(scopes, scopeWrite)
	return Access{Subject: c.Subject, Read: write || slices.Contains(scopes, scopeRead), Write: write, Expires: c.Expires.Time()}, nil
}
