package sseauth

import (
	"sync/atomic"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
)

// A Caller is who a request is from, and what it may do. It never changes: after
// a reload, the next request gets a new one with the same Credential and Meter.
type Caller struct {
	access.Grant

	// Credential tells one credential from another, alike on every replica.
	Credential callers.ID

	stored   callers.Credential
	lastUsed *atomic.Int64 // in Unix milliseconds
	auth     *Authenticator

	// Of an OAuth access token.
	entryTools access.Set // those in the callers file, which the token's scopes may narrow
	endpoint   string
	accessEnds time.Time
}

// Live reports whether the credential would still be accepted: it is false once
// that is revoked or expired. It asks no issuer.
func (c *Caller) Live(now time.Time) bool {
	current := c.auth.lookUp(c.Credential)
	if current == nil || current.Name != c.Name || current.stored.Kind != c.stored.Kind || current.stored.Expired(now) {
		return false
	}
	return c.accessEnds.IsZero() || now.Before(c.accessEnds)
}

// ScopeChallenge returns the WWW-Authenticate value of a 403 when a wider OAuth
// scope is all that the caller lacks for these tools. Otherwise it returns "".
func (c *Caller) ScopeChallenge(needed access.Set) string {
	granted := needed&^c.Tools == 0
	beyondAnyScope := needed&^c.entryTools != 0
	if granted || beyondAnyScope {
		return ""
	}
	return c.auth.options.OAuth.Resource.Challenge(c.endpoint, outcome.InsufficientScope)
}

func (c *Caller) refuse(reason outcome.Reason, detail string) *outcome.Refusal {
	return &outcome.Refusal{Reason: reason, Detail: detail, Caller: c.Name}
}
