package setup

import (
	"context"
	"fmt"
	"io"
	"slices"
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

func fetchStatus(ctx context.Context, settings *config.Settings) (monitor.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, reloadTime)
	defer cancel()
	return monitor.FetchStatus(ctx, settings.AdminAddr)
}

// awaitCredential reports whether a running bridge has loaded the credential that a caller was given at this time.
func awaitCredential(ctx context.Context, settings *config.Settings, name string, created time.Time) (status monitor.Status, loaded bool) {
	await(ctx, reloadTime, func() bool {
		var err error
		status, err = fetchStatus(ctx, settings)
		loaded = slices.ContainsFunc(status.Credentials, func(c access.Credential) bool {
			return c.Caller == name && !c.Created.Before(created.Truncate(time.Second))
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
	fmt.Fprintf(out, "Next: %s\n", command("check"))
}

// contactNews quotes what a client chose, so that it cannot drive the terminal.
func contactNews(status monitor.Status, name string, since time.Time) (lines []string, done bool) {
	client := ""
	for _, e := range slices.Backward(status.Events) {
		// A request with a wrong credential has no caller.
		mayBeOurs := e.Caller == "" || e.Caller == name
		if e.Reason != "" && mayBeOurs && !e.Routine && e.Time.After(since) {
			lines = append(lines, fmt.Sprintf("A request was refused: %s. %s", e.Reason, e.Remedy))
		}
		if e.Caller == name && e.ClientName != "" {
			client = e.ClientName
		}
	}
	switch c := status.Contacts[name]; {
	case !c.At.After(since):
	case c.Step >= monitor.ListedTools:
		did := "listed the tools"
		if c.Step == monitor.CalledTool {
			did = "called a tool"
		}
		return append(lines, fmt.Sprintf("Connected: %s (client %q) has %s over /%s.", name, client, did, c.Transport)), true
	case status.Now.Sub(c.At) > stallTime:
		lines = append(lines, fmt.Sprintf("%s got in over /%s, but has not asked for the tools. %s", name, c.Transport, c.Remedy))
	}
	return lines, false
}
