// Package sseauth turns a request's credential into a Caller. Nothing past it
// sees a credential, or knows which kind proved the caller.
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
	OAuthClientID     string // "" turns introspection off
	OAuthClientSecret string
}

// An Authenticator decides who a request is from. It is safe for concurrent use.
type Authenticator struct {
	options  Options
	recorder *telemetry.Recorder
	single   *Caller // nil without Options.Token
	roster   atomic.Pointer[roster]
	loaded   reading // the file that the roster came from, or failed to come from
	failures *throttle
	issuer   *oauth.Verifier // nil without OAuth
	resource oauth.Resource
}

// New reads the callers file. It does not contact the issuer, which may be down.
func New(options Options, recorder *telemetry.Recorder) (*Authenticator, error) {
	a := &Authenticator{options: options, recorder: recorder, failures: newThrottle()}
	a.roster.Store(&roster{})
	if options.Token != "" {
		a.single = &Caller{
			Grant:      access.Grant{Name: callers.Default, Tools: access.All, Meter: access.NewMeter(options.Defaults)},
			Credential: callers.Hash(options.Token),
		}
	}
	if err := a.setUpOAuth(); err != nil {
		return nil, err
	}
	if options.CallersFile == "" {
		a.install(nil)
	} else if err := a.load(read(options.CallersFile)); err != nil {
		return nil, fmt.Errorf("CALLERS_FILE %w", err)
	}
	if a.single == nil && options.CallersFile == "" {
		return nil, errors.New("nobody could call: set AIPI_BRIDGE_MCP_TOKEN to a token made with `openssl rand -hex 32`, " +
			"or set AIPI_BRIDGE_MCP_CALLERS_FILE and run `bridge token new NAME`")
	}
	return a, nil
}

// Authenticate returns the caller behind r, or why there is none. pathSecret is
// the SECRET of /k/SECRET/, if r came that way, and client is where r came from.
func (a *Authenticator) Authenticate(r *http.Request, pathSecret string, client netip.Addr) (*Caller, *outcome.Refusal) {
	shown, refusal := present(r, pathSecret)
	if refusal != nil {
		return nil, a.challenge(r, shown, refusal)
	}
	caller, refusal := a.identify(r, shown, client)
	if refusal == nil {
		return caller, nil
	}
	refusal.Detail = shown.source + ": " + refusal.Detail
	// The throttle comes after the check, so it never stands in a valid token's way.
	if refusal.Reason == outcome.InvalidToken && !a.failures.allow(client) {
		refusal = tooManyFailures(refusal)
	}
	return nil, a.challenge(r, shown, refusal)
}

func (a *Authenticator) identify(r *http.Request, shown presented, client netip.Addr) (*Caller, *outcome.Refusal) {
	// Only hashes are compared. The time that a look-up takes can tell of a
	// hash, which is no help in finding a random secret. The single token may
	// be a phrase that someone chose, so not even its hash is exposed to timing.
	hash := callers.Hash(shown.secret)
	caller, kind := a.single, callers.Token
	if caller == nil || subtle.ConstantTimeCompare(hash[:], caller.Credential[:]) != 1 {
		if caller = a.roster.Load().byCredential[hash]; caller != nil {
			kind = caller.proof.Kind
		}
	}
	switch {
	case caller != nil && kind != shown.kind:
		return nil, invalid(fmt.Sprintf("the %s credential of %s does not work here", kind, caller.Name))
	case caller != nil && !caller.proof.Expires.IsZero() && caller.proof.Expired(time.Now()):
		return nil, expired(caller.Name)
	case caller != nil:
		return caller, nil
	case a.issuer != nil && shown.kind == callers.Token && !callers.HoldsSecret(shown.secret):
		return a.identifyAccount(r, shown.secret, client)
	}
	return nil, invalid(cmp.Or(shown.flaw(), "no caller has this credential"))
}
