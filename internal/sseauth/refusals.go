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

func missing(detail string) *outcome.Refusal {
	return refuse(outcome.MissingToken, detail)
}

func inQuery() *outcome.Refusal {
	return refuse(outcome.TokenInQuery, "the query seems to hold a token, and no header does")
}

func conflicting(first, second string) *outcome.Refusal {
	return refuse(outcome.ConflictingCredentials, first+" and "+second+" hold different credentials")
}

// invalid tells the client the same whatever the detail.
func invalid(detail string) *outcome.Refusal {
	return refuse(outcome.InvalidToken, detail)
}

func expired(whose string) *outcome.Refusal {
	return refuse(outcome.ExpiredToken, "the credential of "+whose+" has expired")
}

func tooManyFailures(cause *outcome.Refusal) *outcome.Refusal {
	d := refuse(outcome.TooManyFailures, cause.Detail)
	d.RetryAfter = failureInterval
	return d
}

// challenge adds the WWW-Authenticate value of RFC 6750, which names an error
// only when a token was sent.
func (a *Authenticator) challenge(r *http.Request, shown presented, d *outcome.Refusal) *outcome.Refusal {
	var problem oauth.Problem
	switch d.Reason {
	case outcome.MissingToken, outcome.TokenInQuery:
	case outcome.ConflictingCredentials:
		problem = oauth.InvalidRequest
	case outcome.InvalidToken, outcome.ExpiredToken:
		problem = oauth.InvalidToken
	case outcome.InsufficientScope:
		problem = oauth.InsufficientScope
	default:
		return d
	}
	// A client that was given a secret path must not be sent off to log in.
	var resource oauth.Resource
	if shown.kind != callers.Path {
		resource = a.resource
	}
	d.Challenge = resource.Challenge(oauth.EndpointOf(r.URL.Path), problem)
	return d
}
