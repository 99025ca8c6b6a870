package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/setup"
	"aipibridge/internal/sseauth/callers"
)

type connectCmd struct {
	Vendor string `arg:"" help:"One of ${vendors}. With --rotate, a caller's name will do."`
	Name   string `placeholder:"NAME" help:"The caller's name, for a second device. Default: the vendor's."`
	toolFlags
	SecretPath bool `xor:"kind" help:"Put the secret in the URL, for an account that cannot send a header."`
	Rotate     bool `xor:"tools,kind" help:"Print it all again with a new secret, after a lost one or a new domain."`
	rotationFlags
}

func (c *connectCmd) Run(ctx context.Context) error {
	vendor, err := setup.FindVendor(c.Vendor)
	if err != nil && c.Rotate && c.Name == "" {
		// A remedy knows a caller's name, but not its vendor.
		c.Name = c.Vendor
		vendor, err = setup.FindVendor("other")
	}
	if err != nil {
		return err
	}
	settings, err := config.FromEnvironment()
	switch {
	case err != nil:
		return err
	case vendor.Stdio():
		return c.printStdio(vendor)
	case settings.CallersFile == "" && config.HasPackage():
		return errors.New("only root can read the package's settings: run this command with sudo")
	case settings.CallersFile == "":
		return errors.New("there is no callers file yet: run `aipi-bridge setup` first, or set AIPI_BRIDGE_MCP_CALLERS_FILE")
	}

	var secret string
	caller, err := callers.Edit(ctx, settings.CallersFile, cmp.Or(c.Name, vendor.Name), func(caller *callers.Caller) (err error) {
		secret, err = c.issue(caller, vendor)
		return err
	})
	if err != nil {
		return err
	}
	loaded := setup.AwaitCredential(ctx, settings, caller) // so that what is printed works at once
	if _, err := fmt.Println(vendor.Instructions(caller, secret, settings)); err != nil {
		return fmt.Errorf("the secret is stored but was not printed, so run `%s`: %w", vendor.RotateCommand(caller.Name), err)
	}
	if c.Rotate {
		c.noteOverlap()
	}
	if !loaded {
		fmt.Println("\nNo running bridge has taken up the new secret. The check says why.")
	} else if term.IsTerminal(int(os.Stdout.Fd())) {
		setup.AwaitContact(ctx, settings, vendor, caller)
	}
	fmt.Println("\nNext:", setup.Program, "check")
	return nil
}

// issue replaces a secret that a vendor may hold only when asked to. A revoked caller keeps its limits.
func (c *connectCmd) issue(caller *callers.Caller, vendor setup.Vendor) (secret string, err error) {
	if c.Rotate {
		return c.rotate(caller)
	}
	if len(caller.Credentials) > 0 {
		return "", fmt.Errorf("%s already has a credential, and nothing was changed.\n"+
			"For a lost secret or a new domain, run: %s\nFor a second device, run: %s connect %s --name NEW_NAME",
			caller.Name, vendor.RotateCommand(caller.Name), setup.Program, vendor.Name)
	}
	if isNew := caller.Tools == 0; isNew {
		caller.Overrides = vendor.Limits()
		caller.TextOnly = vendor.TextOnly
	}
	return caller.Add(c.tools(), newCredential(c.SecretPath || vendor.SecretPath, c.Expires))
}

func (c *connectCmd) printStdio(vendor setup.Vendor) error {
	if c.SecretPath || c.Rotate || c.Name != "" || c.Expires != nil {
		return errors.New(vendor.Title + " starts the bridge itself and has no caller or secret: it takes only --tools or --read-only")
	}
	_, err := fmt.Println(vendor.StdioInstructions(cmp.Or(c.tools(), access.All)))
	return err
}
