package setup

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// An ownCaller is one that this program's commands call as.
type ownCaller struct {
	name  string
	tools access.Set
}

var (
	// cliCaller needs every tool for `aipi-bridge call`, so its token never leaves this machine.
	cliCaller = ownCaller{"bridge-cli", access.All}
	// tunnelCaller's token passes through ngrok, so it can only roll dice.
	tunnelCaller = ownCaller{"bridge-tunnel-check", access.RandomRoll}
)

func (o ownCaller) tokenPath() string { return inConfigDir(o.name + ".token") }

// client calls as this caller, unless the options hold a token of the user's choice.
func (o ownCaller) client(options check.Options) (_ *check.Client, err error) {
	if options.Token == "" && exists(o.tokenPath()) {
		options.Token, err = config.ReadSecretFile(o.tokenPath())
		options.TokenRemedy = "Run `aipi-bridge setup`, which makes a new token for the caller " + o.name + "."
		if config.HasPackage() {
			options.TokenRemedy = "Run `sudo aipi-bridge token revoke " + o.name + "`, delete " + o.tokenPath() +
				", and run `sudo dpkg-reconfigure aipi-bridge`, which makes a new token."
		}
	}
	if err != nil {
		return nil, err
	}
	return check.New(options)
}

func (s *installer) writeCredentials(ctx context.Context) error {
	if err := s.writeCredential(ctx, cliCaller); err != nil || s.settings.PublicURL == "" {
		return err
	}
	return s.writeCredential(ctx, tunnelCaller)
}

// writeCredential leaves a token that works. Otherwise it replaces the caller's
// credentials, and keeps the tools and limits that it has been given since.
func (s *installer) writeCredential(ctx context.Context, own ownCaller) error {
	now := time.Now()
	token, _ := config.ReadSecretFile(own.tokenPath()) // one that cannot be read is replaced
	if stored, found := findCredential(s.settings.CallersFile, token); found && !stored.Expired(now) {
		return nil
	}
	return s.change("Wrote", "write", own.tokenPath(), func() error {
		caller, err := callers.Edit(ctx, s.settings.CallersFile, own.name, func(c *callers.Caller) (err error) {
			c.Credentials = nil
			token, err = c.Add(cmp.Or(c.Tools, own.tools), callers.Credential{Kind: callers.Token, Created: now})
			return err
		})
		if err != nil {
			return err
		}
		AwaitCredential(ctx, s.settings, caller) // so that a running bridge passes the check
		return save(own.tokenPath(), []byte(token+"\n"), 0o600)
	})
}

// moveSingleToken gives the caller default the hash of the single token, so that the
// token commands can see and revoke it. A token that belongs to a caller stays that caller's.
func (s *installer) moveSingleToken(ctx context.Context, token string) error {
	if _, found := findCredential(s.settings.CallersFile, token); found || callers.IsGenerated(token) {
		fmt.Printf("Left TOKEN out of the settings: only %s says what that token may do\n", s.settings.CallersFile)
		return nil
	}
	return s.change("Moved", "move", "the single token into "+s.settings.CallersFile+", as the caller default", func() error {
		_, err := callers.Edit(ctx, s.settings.CallersFile, callers.Default, func(c *callers.Caller) error {
			c.Tools = cmp.Or(c.Tools, access.All)
			c.Credentials = append(c.Credentials, callers.Credential{Kind: callers.Token, ID: callers.Hash(token), Created: time.Now()})
			return nil
		})
		return err
	})
}

func findCredential(callersFile, token string) (callers.Credential, bool) {
	list, _ := callers.Load(callersFile) // only valid entries count
	for _, caller := range list {
		for _, credential := range caller.Credentials {
			if credential.ID == callers.Hash(token) {
				return credential, true
			}
		}
	}
	return callers.Credential{}, false
}
