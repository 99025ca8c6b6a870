package sseauth

import (
	"net/http"

	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
)

func refuse(reason outcome.Reason, detail string) *outcome.Refusal {
	return &outcome.Refusal{Reason: reason, Detail: detail}
}

func (c *Caller) refuse(reason outcome.Reason, detail string) *outcome.Refusal {
	return &outcome.Refusal{Reason: reason, Detail: detail, Caller: c.Name}
}

// challenge adds the WWW-Authenticate value of RFC 6750, which names an error
// only when a token was sent.
func (a *Authenticator) challenge(r *http.Request, sent sentCredential, refusal *outcome.Refusal) *outcome.Refusal {
	var problem oauth.Problem
	switch refusal.Reason {
	case outcome.MissingToken, outcome.TokenInQuery:
	case outcome.ConflictingCredentials:
		problem = oauth.InvalidRequest
	case outcome.InvalidToken, outcome.ExpiredToken:
		problem = oauth.InvalidToken
	case outcome.InsufficientScope:
		problem = oauth.InsufficientScope
	default:
		return refusal
	}
	// A client that was given a secret path must not be sent off to log in.
	var resource oauth.Resource
	if sent.kind != callers.Path {
		resource = a.resource
	}
	refusal.Challenge = resource.Challenge(oauth.EndpointOf(r.URL.Path), problem)
	return refusal
}
