package sseauth

import (
	"net/http"
	"time"

	"aipibridge/internal/callers"
	"aipibridge/internal/oauth"
)

// A Denial is why a request has no caller.
type Denial struct {
	Status     int
	Reason     string        // one of a fixed set, fit for a metric's label
	Remedy     string        // for the client
	Challenge  string        // the WWW-Authenticate value, if any
	RetryAfter time.Duration // zero when waiting does not help
	Detail     string        // for the log only; it never holds a credential
}

const (
	missingToken      = "missing_token"
	tokenInQuery      = "token_in_query"
	twoCredentials    = "conflicting_credentials"
	invalidToken      = "invalid_token"
	expiredToken      = "expired_token"
	throttled         = "too_many_failures"
	unknownSubject    = "unknown_subject"
	insufficientScope = "insufficient_scope"
	issuerUnavailable = "issuer_unavailable"
)

const howToSend = "Send the token in the header `Authorization: Bearer TOKEN` or `X-API-Key: TOKEN`."

func deny(status int, reason, remedy, detail string) *Denial {
	return &Denial{Status: status, Reason: reason, Remedy: remedy, Detail: detail}
}

func missing(detail string) *Denial {
	return deny(http.StatusUnauthorized, missingToken, howToSend, detail)
}

func inQuery() *Denial {
	return deny(http.StatusUnauthorized, tokenInQuery,
		"A token in the query is never read, because URLs get logged. "+howToSend+" For a client that takes only a URL, ask the operator for a secret path.",
		"the query seems to hold a token, and no header does")
}

func conflicting(first, second string) *Denial {
	return deny(http.StatusBadRequest, twoCredentials,
		"Send one credential: in Authorization, in X-API-Key or as a secret path.",
		first+" and "+second+" hold different credentials")
}

// invalid tells the client the same whatever the detail.
func invalid(detail string) *Denial {
	return deny(http.StatusUnauthorized, invalidToken,
		"Check that the whole token was copied and has not been revoked. A token works only in a header, and a secret path only in the URL.", detail)
}

func expired(whose string) *Denial {
	return deny(http.StatusUnauthorized, expiredToken, "This credential has expired: get a new one.",
		"the credential of "+whose+" has expired")
}

func tooManyFailures(cause *Denial) *Denial {
	d := deny(http.StatusTooManyRequests, throttled,
		"Too many wrong credentials came from this address. Correct the token before trying again.", cause.Detail)
	d.RetryAfter = failureInterval
	return d
}

// challenge adds the WWW-Authenticate value of RFC 6750, which names an error
// only when a token was sent.
func (a *Authenticator) challenge(r *http.Request, shown presented, d *Denial) *Denial {
	var problem oauth.Problem
	switch d.Reason {
	case missingToken, tokenInQuery:
	case twoCredentials:
		problem = oauth.InvalidRequest
	case invalidToken, expiredToken:
		problem = oauth.InvalidToken
	case insufficientScope:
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
