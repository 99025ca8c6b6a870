package setup

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/monitor"
)

const (
	reloadTime  = 5 * time.Second  // a bridge reads a changed callers file within two
	contactTime = 15 * time.Minute // to paste and publish
	stallTime   = 10 * time.Second // between one step of a client and its next
)

// FetchStatus asks the bridge that runs with these settings.
func FetchStatus(ctx context.Context, settings *config.Settings) (monitor.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, reloadTime)
	defer cancel()
	return monitor.FetchStatus(ctx, settings.AdminAddr)
}

// servedCredential finds the credential that a caller was given at this time, or later.
func servedCredential(status monitor.Status, name string, created time.Time) (access.Credential, bool) {
	for _, c := range status.Credentials {
		if c.Caller == name && c.Created.Unix() >= created.Unix() {
			return c, true
		}
	}
	return access.Credential{}, false
}

// awaitCredential reports whether a running bridge has loaded a caller's new credential.
func awaitCredential(ctx context.Context, settings *config.Settings, name string, created time.Time) (loaded bool) {
	await(ctx, reloadTime, func() bool {
		status, err := FetchStatus(ctx, settings)
		_, loaded = servedCredential(status, name, created)
		return loaded || err != nil
	})
	return loaded
}

// awaitContact reports what a vendor does, until it has got in with its new credential and has the tools.
func awaitContact(ctx context.Context, settings *config.Settings, name string, created time.Time, out io.Writer) {
	said := map[string]bool{}
	sayOnce := func(format string, args ...any) {
		line := strings.ReplaceAll(fmt.Sprintf(format, args...), " NAME ", " "+name+" ")
		if !said[line] {
			said[line] = true
			fmt.Fprintln(out, line)
		}
	}
	connected := await(ctx, contactTime, func() bool {
		status, _ := FetchStatus(ctx, settings) // the bridge may be restarting
		for _, e := range slices.Backward(status.Events) {
			mayBeOurs := e.Caller == "" || e.Caller == name // a wrong credential names no caller
			if e.Reason != "" && mayBeOurs && !e.Routine && e.Time.After(created) {
				sayOnce("A request was refused: %s. %s", e.Reason, e.Remedy)
			}
		}
		credential, _ := servedCredential(status, name, created)
		contact := status.Contacts[name]
		switch {
		case credential.LastUsed.IsZero() || contact.At.Before(created):
		case contact.Step >= monitor.ListedTools:
			sayOnce("Connected: %s uses the new secret, over /%s.", name, contact.Transport)
			return true
		case status.Now.Sub(contact.At) > stallTime:
			sayOnce("%s got in over /%s, but has not asked for the tools. %s", name, contact.Transport, contact.Remedy)
		}
		return false
	})
	if !connected {
		sayOnce("\n%s has not connected yet. Its first contact will show at http://%s/", name, access.Reachable(settings.AdminAddr))
	}
}
