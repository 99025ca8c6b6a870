package sseauth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
)

func (a *Authenticator) setUpOAuth() (err error) {
	o := a.options
	switch {
	case o.OAuthIssuer == "" && o.OAuthClientID+o.OAuthAudience != "":
		return errors.New("OAUTH_CLIENT_ID or OAUTH_AUDIENCE is set without OAUTH_ISSUER: name the authorization server")
	case o.OAuthIssuer == "":
		return nil
	case o.PublicURL == "":
		return errors.New("OAUTH_ISSUER needs PUBLIC_URL, the audience that access tokens must name")
	case o.CallersFile == "":
		return errors.New("OAUTH_ISSUER needs CALLERS_FILE, which says whose accounts get in: see `bridge token new --help`")
	}
	a.resource = oauth.Resource{
		URL: o.PublicURL, Issuer: o.OAuthIssuer, Audience: o.OAuthAudience,
		ReadScope: cmp.Or(o.OAuthReadScope, "read"), WriteScope: cmp.Or(o.OAuthWriteScope, "write"),
	}
	a.verifier, err = oauth.NewVerifier(oauth.Options{
		Resource:     a.resource,
		ClientID:     o.OAuthClientID,
		ClientSecret: o.OAuthClientSecret,
		KnownSubject: func(subject string) bool { return a.account(subject) != nil },
		Panicked:     func(cause any) { a.recorder.Panicked("request", cause) },
	})
	return err
}

// Metadata returns the RFC 9728 document for what follows
// /.well-known/oauth-protected-resource in a URL. Without OAuth there is none.
func (a *Authenticator) Metadata(resourcePath string) ([]byte, bool) {
	return a.resource.Metadata(resourcePath)
}

func (a *Authenticator) account(subject string) *Caller {
	caller := a.named(callers.AccountID(a.options.OAuthIssuer, subject))
	if caller == nil || caller.stored.Kind != callers.OAuth {
		return nil
	}
	return caller
}

// identifyAccount gives an access token the tools that both its scopes and the callers file allow.
func (a *Authenticator) identifyAccount(r *http.Request, token string, client netip.Addr) (*Caller, *outcome.Refusal) {
	verified, err := a.verifier.Verify(r.Context(), token, a.failures.isSuspect(client))
	if err != nil {
		return nil, unverified(err)
	}
	named := a.account(verified.Subject)
	if named == nil {
		return nil, refuse(outcome.UnknownSubject, fmt.Sprintf("no caller has the oauth_subject %.100q", verified.Subject))
	}
	named.use.Touch()
	switch {
	case named.stored.Expired(time.Now()):
		refusal := named.refuse(outcome.UnknownSubject, "the account of "+named.Name+" has expired in the callers file")
		refusal.Message = "This account's access has ended: ask the operator to renew it."
		return nil, refusal
	case !verified.Read:
		return nil, named.refuse(outcome.InsufficientScope, fmt.Sprintf(
			"the access token of %s has the scopes %.100q, and neither OAUTH_READ_SCOPE nor OAUTH_WRITE_SCOPE", named.Name, verified.Scopes))
	}
	caller := *named
	caller.tokenExpires, caller.endpoint = verified.Expires, oauth.EndpointOf(r.URL.Path)
	if !verified.Write {
		caller.Tools, caller.outOfScope = named.Tools&access.ReadOnly, named.Tools&^access.ReadOnly
	}
	return &caller, nil
}

func unverified(err error) *outcome.Refusal {
	switch {
	case errors.Is(err, oauth.ErrExpired):
		return refuse(outcome.ExpiredToken, err.Error())
	case errors.Is(err, oauth.ErrInvalid):
		return refuse(outcome.InvalidToken, err.Error())
	case errors.Is(err, oauth.ErrBusy):
		return &outcome.Refusal{Reason: outcome.TooManyFailures, Detail: err.Error(), RetryAfter: oauth.RetryInterval,
			Message: "Too many unknown tokens are waiting to be checked with the issuer. Try again shortly."}
	}
	return &outcome.Refusal{Reason: outcome.IssuerUnavailable, Detail: err.Error(), RetryAfter: oauth.RetryInterval}
}
