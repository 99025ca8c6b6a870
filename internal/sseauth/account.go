package sseauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
)

func (a *Authenticator) setUpOAuth() (err error) {
	o := a.options.OAuth
	switch {
	case o.Resource.Issuer == "" && cmp.Or(o.ClientID, o.Resource.Audience) != "":
		return errors.New("OAUTH_CLIENT_ID or OAUTH_AUDIENCE is set without OAUTH_ISSUER: name the authorization server")
	case o.Resource.Issuer == "":
		return nil
	case o.Resource.URL == "":
		return errors.New("OAUTH_ISSUER needs PUBLIC_URL, the audience that access tokens must name")
	case a.options.CallersFile == "":
		return errors.New("OAUTH_ISSUER needs CALLERS_FILE, which says whose accounts get in: see `aipi-bridge token new --help`")
	}
	o.KnownSubject = func(subject string) bool { return a.account(subject) != nil }
	a.verifier, err = oauth.NewVerifier(o)
	return err
}

// Metadata returns the RFC 9728 document for what follows
// /.well-known/oauth-protected-resource in a URL. Without OAuth there is none.
func (a *Authenticator) Metadata(resourcePath string) ([]byte, bool) {
	return a.options.OAuth.Resource.Metadata(resourcePath)
}

func (a *Authenticator) account(subject string) *Caller {
	caller := a.lookUp(callers.AccountID(a.options.OAuth.Resource.Issuer, subject))
	if caller == nil || caller.stored.Kind != callers.OAuth {
		return nil
	}
	return caller
}

// identifyAccount gives an access token the tools that both its scopes and the callers file allow.
func (a *Authenticator) identifyAccount(r *http.Request, token string, client netip.Addr) (*Caller, *outcome.Refusal) {
	verified, err := a.verifier.Verify(token, client)
	if err != nil {
		return nil, unverified(err)
	}
	named := a.account(verified.Subject)
	if named == nil {
		return nil, refuse(outcome.UnknownSubject, fmt.Sprintf("no caller has the oauth_subject %.100q", verified.Subject))
	}
	now := time.Now()
	named.lastUsed.Store(now.UnixMilli())
	switch {
	case named.stored.Expired(now):
		refusal := named.refuse(outcome.UnknownSubject, "the account of "+named.Name+" has expired in the callers file")
		refusal.Message = "This account's access has ended: ask the operator to renew it."
		return nil, refusal
	case verified.Tools == 0:
		return nil, named.refuse(outcome.InsufficientScope, fmt.Sprintf(
			"the access token of %s has the scopes %.100q, and neither OAUTH_READ_SCOPE nor OAUTH_WRITE_SCOPE", named.Name, verified.Scopes))
	}
	caller := *named
	caller.accessEnds = verified.Expires
	caller.endpoint = oauth.EndpointOf(r.URL.Path)
	caller.Tools &= verified.Tools
	caller.entryTools = named.Tools
	return &caller, nil
}

func unverified(err error) *outcome.Refusal {
	switch {
	case errors.Is(err, oauth.ErrExpired):
		return refuse(outcome.ExpiredToken, err.Error())
	case errors.Is(err, oauth.ErrInvalid):
		return refuse(outcome.InvalidToken, err.Error())
	case errors.Is(err, oauth.ErrBusy):
		return &outcome.Refusal{Reason: outcome.TooManyFailures, Detail: err.Error(), RetryAfter: oauth.RetryInterval}
	}
	return &outcome.Refusal{Reason: outcome.IssuerUnavailable, Detail: err.Error(), RetryAfter: oauth.RetryInterval}
}

// The time between two checks of an issuer that works, and of one that does not.
const (
	issuerCheckInterval = time.Minute
	issuerRetryInterval = 5 * time.Second
)

// WatchIssuer tells the operator of a broken issuer before a vendor has to. Without
// OAuth it returns at once, and otherwise when ctx ends.
func (a *Authenticator) WatchIssuer(ctx context.Context) {
	for a.verifier != nil && ctx.Err() == nil {
		wait := issuerCheckInterval
		err := a.verifier.CheckIssuer()
		if err != nil {
			wait = issuerRetryInterval
			err = fmt.Errorf("OAUTH_ISSUER cannot be used: %w", err)
		}
		a.options.IssuerChecked(err)
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}
