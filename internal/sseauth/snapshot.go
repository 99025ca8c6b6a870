package sseauth

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/sseauth/callers"
)

// A snapshot is who is served at one moment. It is replaced whole, so requests take no lock.
type snapshot struct {
	version
	mistake      error
	byCredential map[callers.ID]*Caller
}

// install serves the valid entries of the file and the single token, and nothing else.
func (a *Authenticator) install(file version) {
	next := &snapshot{version: file, byCredential: map[callers.ID]*Caller{}}
	list, err := file.parse()
	if err != nil {
		next.mistake = fmt.Errorf("CALLERS_FILE %s: %w", a.options.CallersFile, err)
	}
	// The single token comes first, and so keeps its grant if the file has its hash too.
	list = slices.Concat(callers.Single(a.options.Token), list)
	for _, entry := range list {
		grant := access.Grant{Name: entry.Name, Tools: entry.Tools, TextOnly: entry.TextOnly, Meter: a.meterOf(entry)}
		for _, stored := range entry.Credentials {
			switch {
			case next.byCredential[stored.ID] != nil:
				a.options.Log.Warn("credential cannot be used", "caller", entry.Name, "detail", "it is also set as TOKEN, which grants every tool: unset that")
			case stored.Kind == callers.OAuth && stored.Issuer != a.options.OAuth.Resource.Issuer:
				a.options.Log.Warn("credential cannot be used", "caller", entry.Name, "detail", "its oauth_issuer is not exactly OAUTH_ISSUER")
			default:
				caller := &Caller{Grant: grant, Credential: stored.ID, stored: stored, lastUsed: new(atomic.Int64), auth: a}
				if before := a.lookUp(stored.ID); before != nil {
					caller.lastUsed = before.lastUsed
				}
				next.byCredential[stored.ID] = caller
			}
		}
	}
	a.current.Store(next)
}

// meterOf keeps a meter even while its caller is out of the file, so that no edit refills it.
func (a *Authenticator) meterOf(entry callers.Caller) *access.Meter {
	name := strings.ToLower(entry.Name)
	limits := entry.Overrides.Or(a.options.Defaults)
	if a.meters[name] == nil {
		a.meters[name] = access.NewMeter(limits)
	}
	a.meters[name].Set(limits)
	return a.meters[name]
}

func (a *Authenticator) lookUp(id callers.ID) *Caller { return a.current.Load().byCredential[id] }

// Mistake says what is wrong with the callers file, as it was last applied.
func (a *Authenticator) Mistake() error { return a.current.Load().mistake }

// MistakeLine is the first line at fault, or zero.
func (a *Authenticator) MistakeLine() int {
	mistake, _ := errors.AsType[callers.LineError](a.Mistake())
	return mistake.Line
}

// Credentials describes all that are served.
func (a *Authenticator) Credentials() (all []access.Credential) {
	single := callers.Single(a.options.Token)
	for _, c := range a.current.Load().byCredential {
		shown := access.Credential{Caller: c.Name, Tools: c.Tools.Names(), Kind: string(c.stored.Kind), Created: c.stored.Created, Expires: c.stored.Expires}
		shown.Single = single != nil && c.Credential == single[0].Credentials[0].ID
		if used := c.lastUsed.Load(); used != 0 {
			shown.LastUsed = time.UnixMilli(used)
		}
		all = append(all, shown)
	}
	return all
}
