package setup

import (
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
	Tools      access.Set // zero for all, or with a secret path the read-only ones
	SecretPath bool       // even if the vendor can send a header
	Wait       bool       // for the vendor's first contact
}

// Connect makes a vendor's caller, and prints what to paste and where.
func Connect(ctx context.Context, settings *config.Settings, c Connection, out io.Writer) error {
	vendor, err := findVendor(c.Vendor)
	switch {
	case err != nil:
		return err
	case vendor.Credential == "" && c.SecretPath:
		return errors.New(vendor.Title + " starts the bridge itself and has no URL: leave out --secret-path")
	case vendor.Credential == "":
		_, err := io.WriteString(out, stdioInstructions(vendor, c.Tools))
		return err
	case settings.CallersFile == "":
		return errors.New("there is no callers file yet: run `aipi-bridge setup` first, or set " + callersFileVariable)
	case c.SecretPath:
		vendor.Credential = callers.Path
	}

	now := time.Now()
	caller, secret, err := addCaller(ctx, settings.CallersFile, vendor, c.Tools, now)
	if err != nil {
		return err
	}
	// So that what is printed works at once.
	status, running := awaitCredential(ctx, settings, caller.Name, now)
	if _, err := io.WriteString(out, instructions(vendor, caller, secret, settings, c.Tools == 0)); err != nil {
		return fmt.Errorf("the secret is stored but was not printed, so run `aipi-bridge token rotate %s`: %w", caller.Name, err)
	}
	switch {
	case !running:
		fmt.Fprintf(out, "\nNo running bridge has taken up the new caller. To see why, run: %s\n", command("check"))
	case c.Wait:
		awaitContact(ctx, settings, vendor, caller.Name, status.Now, out)
	default:
		fmt.Fprintf(out, "\nIts first contact will show at http://%s/\nNext: %s\n", access.Reachable(settings.AdminAddr), command("check"))
	}
	return nil
}

// addCaller never replaces a credential that a vendor may hold. A revoked caller keeps the limits that it had.
func addCaller(ctx context.Context, path string, vendor Vendor, tools access.Set, now time.Time) (caller callers.Caller, secret string, err error) {
	caller, err = callers.Edit(ctx, path, vendor.Name, func(c *callers.Caller) error {
		if len(c.Credentials) > 0 {
			return fmt.Errorf("%s already has a credential, and nothing was changed. `aipi-bridge token rotate %[1]s` prints a new secret, "+
				"and `aipi-bridge token set %[1]s` changes its tools. To start again, first run `aipi-bridge token revoke %[1]s`", c.Name)
		}
		if isNew := c.Tools == 0; isNew {
			c.Overrides = vendor.Limits
			c.TextOnly = vendor.TextOnly
		}
		secret, err = c.Add(tools, callers.Credential{Kind: vendor.Credential, Created: now})
		return err
	})
	return caller, secret, err
}
