// Package sseauth turns a request's credential into a Caller. Nothing past it
// needs a credential, or knows which kind proved the caller.
package sseauth

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
)

// Options say who may call. At least one of Token and CallersFile is needed.
type Options struct {
	Token       string        // the single token
	CallersFile string        // named callers
	Defaults    access.Limits // for callers with no limits of their own
	OAuth       oauth.Options // with no issuer, OAuth is off

	Log *slog.Logger
	// Reloaded is told what is wrong with each new version of the callers file, or nil.
	Reloaded func(error)
	// IssuerChecked is told why the OAuth issuer cannot be used, or nil.
	IssuerChecked func(error)
}

// An Authenticator decides who a request is from. It is safe for concurrent use.
type Authenticator struct {
	options  Options
	verifier *oauth.Verifier // nil without OAuth
	current  atomic.Pointer[snapshot]
	meters   map[string]*access.Meter // by lower-case name; only install uses the map
}

// New reads the callers file. A mistake in it is no error here, since a restart
// must not change who is served. It does not contact the issuer, which may be down.
func New(options Options) (*Authenticator, error) {
	if options.CallersFile == "" && options.Token == "" {
		return nil, errors.New("nobody could call: run `aipi-bridge setup`, or set AIPI_BRIDGE_MCP_TOKEN to a token made with " +
			"`openssl rand -hex 32`, or set AIPI_BRIDGE_MCP_CALLERS_FILE and run `aipi-bridge token new NAME`")
	}
	if options.CallersFile == "" && callers.IsGenerated(options.Token) {
		return nil, errors.New("TOKEN holds a named caller's secret, which works only through the callers file: set AIPI_BRIDGE_MCP_CALLERS_FILE")
	}
	a := &Authenticator{options: options, meters: map[string]*access.Meter{}}
	a.current.Store(new(snapshot))
	if err := a.setUpOAuth(); err != nil {
		return nil, err
	}
	a.install(a.readFile())
	if err := a.Mistake(); err != nil {
		options.Reloaded(err)
	}
	return a, nil
}

// Authenticate returns the caller behind r, or why there is none. pathSecret is
// the SECRET of /k/SECRET/, if r came that way, and client is where r came from.
func (a *Authenticator) Authenticate(r *http.Request, pathSecret string, client netip.Addr) (*Caller, *outcome.Refusal) {
	sent, refusal := a.extract(r, pathSecret)
	if refusal == nil {
		var caller *Caller
		caller, refusal = a.identify(r, sent, client)
		if refusal == nil {
			return caller, nil
		}
		refusal.Detail = sent.source + ": " + refusal.Detail
	}
	resource := a.options.OAuth.Resource
	if pathSecret != "" {
		resource = oauth.Resource{} // a client that was given a secret path must not be sent off to log in
	}
	refusal.Challenge = resource.Challenge(oauth.EndpointOf(r.URL.Path), refusal.Reason)
	return nil, refusal
}

func (a *Authenticator) identify(r *http.Request, sent sentCredential, client netip.Addr) (*Caller, *outcome.Refusal) {
	// Only hashes are compared, so the time that this takes says nothing of a secret.
	caller := a.lookUp(callers.Hash(sent.secret))
	switch {
	case caller == nil && a.mayBeAccessToken(sent):
		return a.identifyAccount(r, sent.secret, client)
	case caller == nil:
		return nil, refuse(outcome.InvalidToken, "no caller has this credential")
	case caller.stored.Kind != sent.kind:
		return nil, caller.refuse(outcome.InvalidToken, fmt.Sprintf("the %s credential of %s does not work here", caller.stored.Kind, caller.Name))
	}
	// The use of an expired credential is noted too: the operator needs to see that it is still sent.
	now := time.Now()
	caller.lastUsed.Store(now.UnixMilli())
	if caller.stored.Expired(now) {
		return nil, caller.refuse(outcome.ExpiredToken, "the credential of "+caller.Name+" has expired")
	}
	return caller, nil
}

// mayBeAccessToken keeps secret paths and the bridge's own secrets from being sent to the issuer.
func (a *Authenticator) mayBeAccessToken(sent sentCredential) bool {
	return a.verifier != nil && sent.kind == callers.Token && !callers.IsGenerated(sent.secret)
}

func refuse(reason outcome.Reason, detail string) *outcome.Refusal {
	return &outcome.Refusal{Reason: reason, Detail: detail}
}
