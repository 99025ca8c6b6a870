package sseauth

import (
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
	case o.OAuthIssuer == "" && o.OAuthClientID != "":
		return errors.New("OAUTH_CLIENT_ID is set without OAUTH_ISSUER: name the authorization server")
	case o.OAuthIssuer == "":
		return nil
	case o.PublicURL == "":
		return errors.New("OAUTH_ISSUER needs PUBLIC_URL, the audience that access tokens must name")
	case o.CallersFile == "":
		return errors.New("OAUTH_ISSUER needs CALLERS_FILE, which says whose accounts get in: see `bridge token new --help`")
	}
	a.resource = oauth.Resource{URL: o.PublicURL, Issuer: o.OAuthIssuer}
	a.issuer, err = oauth.NewVerifier(oauth.Options{
		Resource:     a.resource,
		ClientID:     o.OAuthClientID,
		ClientSecret: o.OAuthClientSecret,
		Welcome:      func(subject string) bool { return a.account(subject) != nil },
	})
	return err
}

// Metadata returns the RFC 9728 document for what follows
// /.well-known/oauth-protected-resource in a URL. Without OAuth there is none.
func (a *Authenticator) Metadata(resourcePath string) ([]byte, bool) {
	return a.resource.Metadata(resourcePath)
}

func (a *Authenticator) account(subject string) *Caller {
	caller := a.roster.Load().byCredential[callers.AccountID(a.options.OAuthIssuer, subject)]
	if caller == nil || caller.proof.Kind != callers.OAuth {
		return nil
	}
	return caller
}

// identifyAccount gives an access token the tools that both its scopes and the callers file allow.
func (a *Authenticator) identifyAccount(r *http.Request, token string, client netip.Addr) (*Caller, *outcome.Refusal) {
	verified, err := a.issuer.Verify(r.Context(), token, a.failures.suspects(client))
	if err != nil {
		return nil, unverified(err)
	}
	named := a.account(verified.Subject)
	switch {
	case named == nil:
		return nil, refuse(outcome.UnknownSubject, fmt.Sprintf("no caller has the oauth_subject %.100q", verified.Subject))
	case named.proof.Expired(time.Now()):
		return nil, &outcome.Refusal{Reason: outcome.UnknownSubject, Message: "This account's access has ended: ask the operator to renew it.",
			Detail: "the account of " + named.Name + " has expired in the callers file"}
	case !verified.Read:
		return nil, &outcome.Refusal{Reason: outcome.InsufficientScope, Message: "Ask the issuer for the scope read or write.",
			Detail: "the access token of " + named.Name + " has neither scope"}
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
		return expired("an OAuth account")
	case errors.Is(err, oauth.ErrInvalid):
		return invalid(err.Error())
	}
	d := refuse(outcome.IssuerUnavailable, err.Error())
	if errors.Is(err, oauth.ErrBusy) {
		d = tooManyFailures(d)
		d.Message = "Too many unknown tokens are waiting to be checked with the issuer. Try again shortly."
	}
	d.RetryAfter = oauth.RetryInterval
	return d
}
