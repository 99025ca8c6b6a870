package sseauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"aipibridge/internal/callers"
	"aipibridge/internal/oauth"
	"aipibridge/internal/tools"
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
func (a *Authenticator) identifyAccount(r *http.Request, token string, client netip.Addr) (*Caller, *Denial) {
	access, err := a.issuer.Verify(r.Context(), token, a.failures.suspects(client))
	if err != nil {
		return nil, unverified(err)
	}
	named := a.account(access.Subject)
	switch {
	case named == nil:
		return nil, deny(http.StatusForbidden, unknownSubject, "This account is not one of the bridge's callers: ask the operator to add it.",
			fmt.Sprintf("no caller has the oauth_subject %.100q", access.Subject))
	case named.proof.Expired(time.Now()):
		return nil, deny(http.StatusForbidden, unknownSubject, "This account's access has ended: ask the operator to renew it.",
			"the account of "+named.Name+" has expired in the callers file")
	case !access.Read:
		return nil, deny(http.StatusForbidden, insufficientScope, "Ask the issuer for the scope read or write.",
			"the access token of "+named.Name+" has neither scope")
	}
	caller := *named
	caller.tokenExpires, caller.endpoint = access.Expires, oauth.EndpointOf(r.URL.Path)
	if !access.Write {
		caller.Tools, caller.outOfScope = named.Tools&tools.ReadOnly, named.Tools&^tools.ReadOnly
	}
	return &caller, nil
}

func unverified(err error) *Denial {
	switch {
	case errors.Is(err, oauth.ErrExpired):
		return expired("an OAuth account")
	case errors.Is(err, oauth.ErrInvalid):
		return invalid(err.Error())
	}
	d := deny(http.StatusServiceUnavailable, issuerUnavailable,
		"The access token cannot be checked with its issuer just now. Try again shortly.", err.Error())
	if errors.Is(err, oauth.ErrBusy) {
		d = tooManyFailures(d)
		d.Remedy = "Too many unknown tokens are waiting to be checked with the issuer. Try again shortly."
	}
	d.RetryAfter = oauth.RetryInterval
	return d
}
