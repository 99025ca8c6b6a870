// Package sseauth turns a request's credential into a Caller. Nothing past it
// needs a credential, or knows which kind proved the caller.
package sseauth

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
	"aipibridge/internal/telemetry"
)

// Options say who may call. At least one of Token and CallersFile is needed.
type Options struct {
	Token       string        // of the caller "default", which has every tool
	CallersFile string        // named callers
	Defaults    access.Limits // for callers with no limits of their own

	PublicURL         string // the audience of OAuth access tokens
	OAuthIssuer       string // "" turns OAuth off
	OAuthAudience     string // another audience to accept, or ""
	OAuthReadScope    string // "" means read
	OAuthWriteScope   string // "" means write
	OAuthClientID     string // "" turns introspection off
	OAuthClientSecret string
}

// An Authenticator decides who a request is from. It is safe for concurrent use.
type Authenticator struct {
	options  Options
	recorder *telemetry.Recorder
	failures *throttle

	single *Caller // nil without Options.Token

	snapshot atomic.Pointer[snapshot]
	file     *followedFile            // nil without Options.CallersFile
	meters   map[string]*access.Meter // by lower-case name; only loading uses the map

	verifier *oauth.Verifier // nil without OAuth
	resource oauth.Resource
}

// New reads the callers file. It does not contact the issuer, which may be down.
func New(options Options, recorder *telemetry.Recorder) (*Authenticator, error) {
	a := &Authenticator{options: options, recorder: recorder, failures: newThrottle(), meters: map[string]*access.Meter{}}
	// `check` and `call` send what is in TOKEN, so a named caller's secret may be there.
	// Only the callers file says what such a secret may do.
	if options.Token != "" && !callers.HoldsSecret(options.Token) {
		a.single = &Caller{
			Grant:      access.Grant{Name: callers.Default, Tools: access.All, Meter: access.NewMeter(options.Defaults)},
			Credential: callers.Hash(options.Token),
			stored:     callers.Credential{Kind: callers.Token},
			use:        new(telemetry.Use),
		}
	}
	a.snapshot.Store(&snapshot{})
	a.install(nil)
	if err := a.setUpOAuth(); err != nil {
		return nil, err
	}
	switch {
	case options.CallersFile != "":
		if err := a.loadCallers(); err != nil {
			return nil, fmt.Errorf("CALLERS_FILE %w", err)
		}
	case callers.HoldsSecret(options.Token):
		return nil, errors.New("TOKEN holds a named caller's secret, which works only through the callers file: set AIPI_BRIDGE_MCP_CALLERS_FILE")
	case a.single == nil:
		return nil, errors.New("nobody could call: run `bridge setup`, or set AIPI_BRIDGE_MCP_TOKEN to a token made with " +
			"`openssl rand -hex 32`, or set AIPI_BRIDGE_MCP_CALLERS_FILE and run `bridge token new NAME`")
	}
	return a, nil
}

// Authenticate returns the caller behind r, or why there is none. pathSecret is
// the SECRET of /k/SECRET/, if r came that way, and client is where r came from.
func (a *Authenticator) Authenticate(r *http.Request, pathSecret string, client netip.Addr) (*Caller, *outcome.Refusal) {
	sent, refusal := a.extract(r, pathSecret)
	if refusal != nil {
		return nil, a.challenge(r, sent, refusal)
	}
	caller, refusal := a.identify(r, sent, client)
	if refusal == nil {
		return caller, nil
	}
	refusal.Detail = sent.source + ": " + refusal.Detail
	// The throttle comes after the check, so it never stands in a valid token's way.
	if refusal.Reason == outcome.InvalidToken && !a.failures.allow(client) {
		refusal.Reason, refusal.RetryAfter = outcome.TooManyFailures, failureInterval
	}
	return nil, a.challenge(r, sent, refusal)
}

func (a *Authenticator) identify(r *http.Request, sent sentCredential, client netip.Addr) (*Caller, *outcome.Refusal) {
	caller := a.lookUp(sent.secret)
	switch {
	case caller == nil && a.verifier != nil && sent.kind == callers.Token && !callers.HoldsSecret(sent.secret):
		return a.identifyAccount(r, sent.secret, client)
	case caller == nil:
		return nil, refuse(outcome.InvalidToken, cmp.Or(sent.flaw(), "no caller has this credential"))
	case caller.stored.Kind != sent.kind:
		return nil, caller.refuse(outcome.InvalidToken, fmt.Sprintf("the %s credential of %s does not work here", caller.stored.Kind, caller.Name))
	}
	caller.use.Touch() // of an expired one too: the operator needs to see that it is still sent
	if !caller.stored.Expires.IsZero() && caller.stored.Expired(time.Now()) {
		return nil, caller.refuse(outcome.ExpiredToken, "the credential of "+caller.Name+" has expired")
	}
	return caller, nil
}

// lookUp compares only hashes. The time that a look-up takes can tell of a hash,
// which is no help in finding a random secret. The single token may be a phrase
// that someone chose, so not even its hash is exposed to timing.
func (a *Authenticator) lookUp(secret string) *Caller {
	hash := callers.Hash(secret)
	if a.single != nil && subtle.ConstantTimeCompare(hash[:], a.single.Credential[:]) == 1 {
		return a.single
	}
	return a.named(hash)
}
