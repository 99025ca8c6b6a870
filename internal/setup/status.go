package setup

import (
	"context"
	"fmt"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
)

const (
	statusTime  = 5 * time.Second  // for one answer of the admin listener
	reloadTime  = 10 * time.Second // a bridge reads a changed callers file within two
	contactTime = 15 * time.Minute // to paste and publish
)

// FetchStatus asks the bridge that runs with these settings.
func FetchStatus(ctx context.Context, settings *config.Settings) (monitor.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTime)
	defer cancel()
	return monitor.FetchStatus(ctx, settings.AdminAddr)
}

// LastUse says when a stored credential was last used, which is zero if not since start-up. The status
// holds no hash, so a credential is found only if no other has the same caller, kind and times.
func LastUse(status monitor.Status, caller string, stored callers.Credential) (last time.Time, found bool) {
	matches := 0
	for _, c := range status.Credentials {
		if c.Caller == caller && c.Kind == string(stored.Kind) && c.Created.Equal(stored.Created) && c.Expires.Equal(stored.Expires) {
			last = c.LastUsed
			matches++
		}
	}
	return last, matches == 1
}

// Newest is the credential that a caller has just been given.
func Newest(caller callers.Caller) callers.Credential {
	return caller.Credentials[len(caller.Credentials)-1]
}

// AwaitCredential reports whether a running bridge has loaded a caller's newest credential.
func AwaitCredential(ctx context.Context, settings *config.Settings, caller callers.Caller) (loaded bool) {
	await(ctx, reloadTime, func() bool {
		status, err := FetchStatus(ctx, settings)
		_, loaded = LastUse(status, caller.Name, Newest(caller))
		return loaded || err != nil
	})
	return loaded
}

// AwaitContact prints the refusals that may be a vendor's, until it has got in with its newest credential and has the tools.
func AwaitContact(ctx context.Context, settings *config.Settings, vendor Vendor, caller callers.Caller) {
	fmt.Printf("\nWaiting for %s to connect. Ctrl-C stops the wait, and the caller stays.\nThe status page shows how far it comes: http://%s/\n",
		vendor.Title, access.Reachable(settings.AdminAddr))
	name := caller.Name
	credential := Newest(caller)
	said := map[outcome.Reason]bool{}
	var contact monitor.Contact
	connected := await(ctx, contactTime, func() bool {
		status, _ := FetchStatus(ctx, settings) // the bridge may be restarting
		for _, e := range status.Events {
			mayBeOurs := e.Caller == "" || e.Caller == name // a wrong credential names no caller
			if e.Reason != "" && mayBeOurs && !e.Routine && e.Time.After(credential.Created) && !said[e.Reason] {
				said[e.Reason] = true
				fmt.Printf("A request was refused: %s. %s\n", e.Reason, strings.ReplaceAll(e.Remedy, " NAME ", " "+name+" "))
			}
		}
		used, _ := LastUse(status, name, credential)
		contact = status.Contacts[name]
		return !used.IsZero() && contact.At.After(credential.Created) && contact.Step >= monitor.ListedTools
	})
	if connected {
		fmt.Printf("Connected: %s uses the new secret, over /%s.\n", name, contact.Transport)
	} else {
		fmt.Printf("\n%s has not connected yet.\n", name)
	}
}
