package setup

import (
	"context"
	"slices"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// An ownCaller is one that this program's commands call as.
type ownCaller struct {
	name  string
	tools access.Set
}

var (
	// cliCaller needs every tool for `bridge call`, so its token never leaves this machine.
	cliCaller = ownCaller{"bridge-cli", access.All}
	// tunnelCaller's token passes through ngrok, so it can only roll dice.
	tunnelCaller = ownCaller{"bridge-tunnel-check", access.RandomRoll}
)

func (o ownCaller) tokenPath() string { return inConfigDir(o.name + ".token") }

// token is empty when set-up has made none.
func (o ownCaller) token() (string, error) {
	if !exists(o.tokenPath()) {
		return "", nil
	}
	return config.ReadSecretFile(o.tokenPath())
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
	if token, _ := own.token(); isAccepted(s.settings.CallersFile, token, now) {
		return nil
	}
	return s.change("Wrote", "write", own.tokenPath(), func() error {
		var token string
		_, err := callers.Edit(ctx, s.settings.CallersFile, own.name, func(file *callers.Document) (err error) {
			tools := own.tools
			if known, unknown := file.Caller(own.name); unknown == nil {
				if tools, err = known.Tools, file.Revoke(own.name); err != nil {
					return err
				}
			}
			token, err = file.Add(own.name, tools, callers.Credential{Kind: callers.Token, Created: now})
			return err
		})
		if err != nil {
			return err
		}
		s.newCallers = append(s.newCallers, own.name)
		return save(own.tokenPath(), []byte(token+"\n"), 0o600)
	})
}

func isAccepted(callersFile, token string, now time.Time) bool {
	list, _ := callers.Load(callersFile) // a file that cannot be read accepts nothing
	return slices.ContainsFunc(list, func(caller callers.Caller) bool {
		return slices.ContainsFunc(caller.Credentials, func(c callers.Credential) bool {
			return c.ID == callers.Hash(token) && !c.Expired(now)
		})
	})
}
