package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// A Connection is what `aipi-bridge connect` was asked for.
type Connection struct {
	Vendor     string
	Name       string        // the caller's; empty for the vendor's
	Tools      access.Set    // zero for all, or with a secret path the read-only ones
	SecretPath bool          // even if the vendor can send a header
	Rotate     bool          // replace the secret of a caller that has one
	Overlap    time.Duration // for which the replaced secret still works
	Expires    *time.Time    // nil for never, or for as long as the replaced secret had
	Wait       bool          // for the vendor's first contact
}

// Connect gives a vendor's caller a secret, and prints what to paste and where.
func Connect(ctx context.Context, settings *config.Settings, c Connection, out io.Writer) error {
	vendor, err := findVendor(c.Vendor)
	if err != nil && c.Rotate && c.Name == "" {
		// A remedy knows a caller's name, but not its vendor.
		c.Name = c.Vendor
		vendor, err = findVendor("other")
	}
	switch {
	case err != nil:
		return err
	case vendor.Stdio():
		return c.printStdio(vendor, out)
	case settings.CallersFile == "" && config.HasPackage():
		return errors.New("only root can read the package's settings: run this command with sudo")
	case settings.CallersFile == "":
		return errors.New("there is no callers file yet: run `aipi-bridge setup` first, or set AIPI_BRIDGE_MCP_CALLERS_FILE")
	case c.Rotate:
		time.Sleep(time.Second) // a bridge's status tells credentials apart only by the second in which they were made
	}

	now := time.Now()
	var secret string
	caller, err := callers.Edit(ctx, settings.CallersFile, cmp.Or(c.Name, vendor.Name), func(caller *callers.Caller) (err error) {
		secret, err = c.issue(caller, vendor, now)
		return err
	})
	if err != nil {
		return err
	}
	loaded := awaitCredential(ctx, settings, caller.Name, now) // so that what is printed works at once
	if _, err := io.WriteString(out, c.instructions(vendor, caller, secret, settings)); err != nil {
		return fmt.Errorf("the secret is stored but was not printed, so run `%s`: %w", vendor.rotateCommand(caller.Name), err)
	}
	if !loaded {
		fmt.Fprintln(out, "\nNo running bridge has taken up the new secret. The check says why.")
	} else if c.Wait {
		fmt.Fprintf(out, "\nWaiting for %s to connect. Ctrl-C stops the wait, and the caller stays.\n", vendor.Title)
		awaitContact(ctx, settings, caller.Name, now, out)
	}
	fmt.Fprintln(out, "\nNext:", command("check"))
	return nil
}

// issue replaces a secret that a vendor may hold only when asked to. A revoked caller keeps its limits.
func (c Connection) issue(caller *callers.Caller, vendor Vendor, now time.Time) (secret string, err error) {
	if c.Rotate {
		return caller.Rotate(now, c.Overlap, c.Expires)
	}
	if len(caller.Credentials) > 0 {
		return "", fmt.Errorf("%s already has a credential, and nothing was changed.\n"+
			"For a lost secret or a new domain, run: %s\nFor a second device, run: %s",
			caller.Name, vendor.rotateCommand(caller.Name), command("connect", vendor.Name, "--name", "NEW_NAME"))
	}
	if isNew := caller.Tools == 0; isNew {
		caller.Overrides = vendor.Limits()
		caller.TextOnly = vendor.TextOnly
	}
	credential := callers.Credential{Kind: callers.Token, Created: now}
	if c.SecretPath || vendor.SecretPath {
		credential.Kind = callers.Path
	}
	if c.Expires != nil {
		credential.Expires = *c.Expires
	}
	return caller.Add(c.Tools, credential)
}

// connectCommand is set-up's next step. A plain `connect` would fail for a caller that has a secret.
func connectCommand(settings *config.Settings) string {
	list, _ := callers.Load(settings.CallersFile) // only valid entries count
	for _, caller := range list {
		if caller.Name == "aipi" && len(caller.Credentials) > 0 {
			return "nothing, unless the domain is new. Then run: " + command("connect", "aipi", "--rotate")
		}
	}
	return command("connect", "aipi")
}

func (v Vendor) rotateCommand(caller string) string {
	if caller == v.Name {
		return command("connect", v.Name, "--rotate")
	}
	return command("connect", v.Name, "--name", caller, "--rotate")
}
