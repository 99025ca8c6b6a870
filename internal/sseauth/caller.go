package sseauth

import (
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
	"aipibridge/internal/telemetry"
)

// A Caller is who a request is from, and what it may do. It never changes: after
// a reload, the next request gets a new one with the same Credential and Meter.
type Caller struct {
	access.Grant

	// Credential tells one credential from another, alike on every replica.
	// It is the hash of a secret, so it belongs in no log or message.
	Credential [32]byte

	stored callers.Credential
	use    *telemetry.Use
	auth   *Authenticator // nil for the single token, which nothing revokes

	// Of an OAuth access token.
	tokenExpires time.Time
	outOfScope   access.Set // granted by the callers file, but not by the token
	endpoint     string
}

// Live reports whether the credential would still be accepted: it is false once
// that is revoked or expired. It asks no issuer.
func (c *Caller) Live(now time.Time) bool {
	if c.auth == nil {
		return true
	}
	current := c.auth.named(c.Credential)
	return current != nil && current.Name == c.Name && current.stored.Kind == c.stored.Kind &&
		!current.stored.Expired(now) && (c.tokenExpires.IsZero() || now.Before(c.tokenExpires))
}

// ScopeChallenge returns the WWW-Authenticate value of a 403 when a wider OAuth
// scope is all that the caller lacks for these tools. Otherwise it returns "".
func (c *Caller) ScopeChallenge(needed access.Set) string {
	missing := needed &^ c.Tools
	if missing == 0 || missing&^c.outOfScope != 0 {
		return ""
	}
	return c.auth.resource.Challenge(c.endpoint, oauth.InsufficientScope)
}

// describe returns what the status page may show of the credential.
func (c *Caller) describe() telemetry.Credential {
	return telemetry.Credential{Kind: string(c.stored.Kind), Created: c.stored.Created, Expires: c.stored.Expires, Use: c.use}
}
