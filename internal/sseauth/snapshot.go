package sseauth

import (
	"crypto/sha256"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/telemetry"
)

// A snapshot holds the named callers at one moment, by credential. It is replaced
// whole, so requests take no lock.
type snapshot map[[sha256.Size]byte]*Caller

func (a *Authenticator) named(id [sha256.Size]byte) *Caller { return (*a.snapshot.Load())[id] }

// install puts these callers in force, and shows them on the status page.
func (a *Authenticator) install(list []callers.Caller) {
	next := snapshot{}
	var shown []telemetry.CallerInfo
	if a.single != nil {
		shown = append(shown, telemetry.CallerInfo{Name: a.single.Name, Tools: a.single.Tools.Names(),
			Credentials: []telemetry.Credential{a.single.describe()}})
	}
	for _, entry := range list {
		grant := access.Grant{Name: entry.Name, Tools: entry.Tools, TextOnly: entry.TextOnly, Meter: a.meterOf(entry)}
		info := telemetry.CallerInfo{Name: entry.Name, Tools: entry.Tools.Names()}
		for _, stored := range entry.Credentials {
			caller := &Caller{Grant: grant, Credential: stored.ID, stored: stored, use: new(telemetry.Use), auth: a}
			if old := a.named(stored.ID); old != nil {
				caller.use = old.use
			}
			a.warnIfUnusable(caller)
			next[stored.ID] = caller
			info.Credentials = append(info.Credentials, caller.describe())
		}
		if len(info.Credentials) > 0 {
			shown = append(shown, info)
		}
	}
	a.snapshot.Store(&next)
	a.recorder.Callers(shown)
}

// meterOf keeps a meter even while its caller is out of the file, so that no edit refills it.
func (a *Authenticator) meterOf(entry callers.Caller) *access.Meter {
	name, limits := strings.ToLower(entry.Name), entry.Overrides.Or(a.options.Defaults)
	if a.meters[name] == nil {
		a.meters[name] = access.NewMeter(limits)
	}
	a.meters[name].Set(limits)
	return a.meters[name]
}

// warnIfUnusable does not fail the load: that would hold back the rest of the file.
func (a *Authenticator) warnIfUnusable(c *Caller) {
	switch {
	case c.stored.Kind == callers.OAuth && c.stored.Issuer != a.options.OAuthIssuer:
		a.recorder.Log().Warn("credential cannot be used", "caller", c.Name, "detail", "its oauth_issuer is not exactly OAUTH_ISSUER")
	case a.single != nil && c.Credential == a.single.Credential:
		a.recorder.Log().Warn("credential cannot be used", "caller", c.Name, "detail", "it is also set as TOKEN, which grants every tool: unset that")
	}
}
