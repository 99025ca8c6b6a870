package sseauth

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/telemetry"
)

// The file is polled, because change events do not survive a swapped symlink,
// a bind mount or a network file system, and a missed one is a missed revocation.
const pollInterval = 250 * time.Millisecond

// A roster is the callers file at one moment. It is replaced whole, so requests take no lock.
type roster struct {
	byCredential map[[32]byte]*Caller
	meters       map[string]*access.Meter
}

// A reading is one attempt to read the file.
type reading struct {
	text []byte
	err  error
}

func read(path string) reading {
	text, err := callers.Read(path)
	return reading{text, err}
}

func (r reading) same(other reading) bool {
	return bytes.Equal(r.text, other.text) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

// Watch applies changes to the callers file until ctx ends, and reloads it at once
// on a signal. A file that is broken or gone leaves the last good one in force.
func (a *Authenticator) Watch(ctx context.Context, hangUp <-chan os.Signal) {
	if a.options.CallersFile == "" {
		return
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for previous := a.loaded; ; {
		select {
		case <-ctx.Done():
			return
		case <-hangUp:
			a.recorder.Reloaded("callers", a.load(read(a.options.CallersFile)))
		case <-poll.C:
			// Half of a file that is being saved can be valid, and would revoke
			// the callers in its other half. So it must read the same twice.
			current := read(a.options.CallersFile)
			if current.same(previous) && !current.same(a.loaded) {
				a.recorder.Reloaded("callers", a.load(current))
			}
			previous = current
		}
	}
}

func (a *Authenticator) load(file reading) error {
	a.loaded = file
	var list []callers.Caller
	err := file.err
	if err == nil {
		list, err = callers.Parse(file.text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", a.options.CallersFile, err)
	}
	a.install(list)
	return nil
}

func (a *Authenticator) install(list []callers.Caller) {
	next := &roster{byCredential: map[[32]byte]*Caller{}, meters: map[string]*access.Meter{}}
	var summary []telemetry.CallerInfo
	if a.single != nil {
		summary = append(summary, telemetry.CallerInfo{Name: a.single.Name, Tools: a.single.Tools.Names()})
	}
	for _, named := range list {
		limits := named.Overrides.Or(a.options.Defaults)
		meter := a.roster.Load().meters[named.Name]
		if meter == nil {
			meter = access.NewMeter(limits)
		}
		meter.Set(limits)
		next.meters[named.Name] = meter

		grant := access.Grant{Name: named.Name, Tools: named.Tools, TextOnly: named.TextOnly, Meter: meter}
		for _, proof := range named.Credentials {
			a.warnOfUnusable(named.Name, proof)
			next.byCredential[proof.ID] = &Caller{Grant: grant, Credential: proof.ID, proof: proof, auth: a}
		}
		if len(named.Credentials) > 0 {
			summary = append(summary, telemetry.CallerInfo{Name: named.Name, Tools: named.Tools.Names(), Expires: lastExpiry(named)})
		}
	}
	a.roster.Store(next)
	a.recorder.Callers(summary)
}

// warnOfUnusable does not fail the load: that would also hold back revocations.
func (a *Authenticator) warnOfUnusable(name string, proof callers.Credential) {
	switch {
	case proof.Kind == callers.OAuth && proof.Issuer != a.options.OAuthIssuer:
		a.recorder.Log().Warn("credential cannot be used", "caller", name, "detail", "its oauth_issuer is not exactly OAUTH_ISSUER")
	case a.single != nil && proof.ID == a.single.Credential:
		a.recorder.Log().Warn("credential cannot be used", "caller", name, "detail", "it is also set as TOKEN, which grants every tool: unset that")
	}
}

// lastExpiry is when the caller loses its last credential, or zero for never.
func lastExpiry(named callers.Caller) time.Time {
	var last time.Time
	for _, proof := range named.Credentials {
		if proof.Expires.IsZero() {
			return time.Time{}
		}
		if proof.Expires.After(last) {
			last = proof.Expires
		}
	}
	return last
}
