package setup

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/admin"
	"aipibridge/internal/config"
	"aipibridge/internal/program"
	"aipibridge/internal/telemetry"
)

const (
	reloadTime  = 5 * time.Second  // a bridge reads a changed callers file within two
	contactTime = 15 * time.Minute // to paste and publish
	stallTime   = 10 * time.Second // between one step of a client and its next
)

func fetchStatus(ctx context.Context, settings *config.Settings) (telemetry.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, reloadTime)
	defer cancel()
	return admin.Fetch(ctx, settings.AdminAddr)
}

// awaitCredential reports whether a running bridge has loaded the credential that a caller was given at this time.
func awaitCredential(ctx context.Context, settings *config.Settings, name string, created time.Time) (status telemetry.Status, loaded bool) {
	await(ctx, reloadTime, func() bool {
		var err error
		status, err = fetchStatus(ctx, settings)
		loaded = slices.ContainsFunc(status.Callers, func(caller telemetry.CallerStatus) bool {
			return caller.Name == name && slices.ContainsFunc(caller.Credentials, func(c telemetry.CredentialStatus) bool {
				return !c.Created.Before(created.Truncate(time.Second))
			})
		})
		return loaded || err != nil
	})
	return status, loaded
}

// awaitContact reports what a vendor does, until it has listed or called the tools.
func awaitContact(ctx context.Context, settings *config.Settings, vendor Vendor, name string, since time.Time, out io.Writer) {
	fmt.Fprintf(out, "\nWaiting for %s to connect. Ctrl-C stops the wait, and the caller stays.\n", vendor.Title)
	said := map[string]bool{}
	connected := await(ctx, contactTime, func() bool {
		status, _ := fetchStatus(ctx, settings) // the bridge may be restarting
		lines, done := contactNews(status, name, since)
		for _, line := range lines {
			if !said[line] {
				said[line] = true
				fmt.Fprintln(out, line)
			}
		}
		return done
	})
	if !connected {
		fmt.Fprintf(out, "\n%s has not connected yet. Its first contact will show at http://%s/\n", vendor.Title, access.Reachable(settings.AdminAddr))
	}
	fmt.Fprintf(out, "Next: %s\n", program.Command("check"))
}

// contactNews quotes what a client chose, so that it cannot drive the terminal.
func contactNews(status telemetry.Status, name string, since time.Time) (lines []string, done bool) {
	for _, r := range slices.Backward(status.Refusals) {
		// A request with a wrong credential has no caller.
		if r.At.After(since) && !r.Routine && (r.Caller == "" || r.Caller == name) {
			lines = append(lines, fmt.Sprintf("A request was refused: %s. %s", r.Reason, program.Commands(r.Reason.Remedy())))
		}
	}
	for _, c := range status.Contacts {
		switch {
		case c.Caller != name || !c.At.After(since):
		case c.Step >= telemetry.ListedTools:
			did := "listed the tools"
			if c.Step == telemetry.CalledTool {
				did = "called a tool"
			}
			return append(lines, fmt.Sprintf("Connected: %s (client %q) has %s over /%s.", name, c.Client, did, c.Transport)), true
		case status.Now.Sub(c.At) > stallTime:
			lines = append(lines, fmt.Sprintf("%s got in over /%s, but has not asked for the tools. %s", name, c.Transport, c.Remedy))
		}
	}
	return lines, false
}
