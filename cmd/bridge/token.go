package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"aipibridge/internal/setup"
	"aipibridge/internal/sseauth/callers"
)

type tokenCmd struct {
	New    tokenNewCmd    `cmd:"" help:"Add a caller and print its token, once."`
	List   tokenListCmd   `cmd:"" help:"Show the callers, their tools, and when their credentials expire and were last used."`
	Set    tokenSetCmd    `cmd:"" help:"Change a caller's tools and limits. Its secret stays."`
	Rotate tokenRotateCmd `cmd:"" help:"Print a new secret alone. For all that a vendor needs, use 'connect --rotate'."`
	Revoke tokenRevokeCmd `cmd:"" help:"Remove every credential of a caller, and so close its streams."`
}

type tokenNewCmd struct {
	callerFlags
	toolFlags
	limitFlags
	Expires      *expiry `placeholder:"90d" help:"A length of time or a date. Default: never."`
	SecretPath   bool    `xor:"kind" help:"Make a secret for the URL (/k/SECRET/mcp), for a client that cannot send a header."`
	OAuthSubject string  `xor:"kind" name:"oauth-subject" placeholder:"SUB" help:"Make no secret: let in this account at the OAuth issuer."`
	OAuthIssuer  string  `name:"oauth-issuer" env:"AIPI_BRIDGE_MCP_OAUTH_ISSUER" placeholder:"URL" help:"That account's issuer, as for serve."`
}

func (c *tokenNewCmd) Run(ctx context.Context) error {
	credential := newCredential(c.SecretPath, c.Expires)
	if c.OAuthSubject != "" {
		credential.Kind = callers.OAuth
		credential.Issuer = strings.TrimSpace(c.OAuthIssuer)
		credential.Subject = strings.TrimSpace(c.OAuthSubject)
		if credential.Issuer == "" {
			return errors.New("an account needs its issuer too: set AIPI_BRIDGE_MCP_OAUTH_ISSUER or pass --oauth-issuer")
		}
	}
	return c.issue(ctx, func(caller *callers.Caller) (string, error) {
		secret, err := caller.Add(c.tools(), credential)
		return secret, errors.Join(err, c.setLimits(caller))
	})
}

func newCredential(inPath bool, expires *expiry) callers.Credential {
	credential := callers.Credential{Kind: callers.Token, Created: time.Now()}
	if inPath {
		credential.Kind = callers.Path
	}
	if expires != nil {
		credential.Expires = time.Time(*expires)
	}
	return credential
}

// issue stores the credential that add makes. It prints the secret alone on standard output, and the rest on standard error.
func (f callerFlags) issue(ctx context.Context, add func(*callers.Caller) (secret string, err error)) error {
	var secret string
	caller, err := f.edit(ctx, func(caller *callers.Caller) (err error) {
		secret, err = add(caller)
		return err
	})
	if err != nil {
		return err
	}
	newest := setup.Newest(caller)
	note("%s may use: %s. Expires: %s.", caller.Name, strings.Join(caller.Tools.Names(), ", "), moment(newest.Expires, "never"))
	switch newest.Kind {
	case callers.OAuth:
		return nil
	case callers.Path:
		note("The secret is shown only now. The client's URL ends in /k/SECRET/mcp or /k/SECRET/sse.")
	case callers.Token:
		note("The token is shown only now. The client sends it as `Authorization: Bearer TOKEN`.")
	}
	if _, err := fmt.Println(secret); err != nil {
		return fmt.Errorf("the secret is stored but was not printed, so rotate it: %w", err)
	}
	return nil
}

type tokenSetCmd struct {
	callerFlags
	toolFlags
	limitFlags
}

func (c *tokenSetCmd) Run(ctx context.Context) error {
	if c.tools() == 0 && c.limitFlags == (limitFlags{}) {
		return errors.New("name something to change, such as --tools or --timeout: see `aipi-bridge token set --help`")
	}
	caller, err := c.edit(ctx, func(caller *callers.Caller) error {
		if caller.Tools == 0 {
			return callers.NoCaller(c.Name)
		}
		caller.Tools = cmp.Or(c.tools(), caller.Tools)
		return c.setLimits(caller)
	})
	if err != nil {
		return err
	}
	note("%s may use: %s. Limits: %s. A running bridge applies this within two seconds.",
		caller.Name, strings.Join(caller.Tools.Names(), ", "), ownLimits(caller))
	return nil
}

type tokenRotateCmd struct {
	callerFlags
	rotationFlags
}

func (c *tokenRotateCmd) Run(ctx context.Context) error {
	if err := c.issue(ctx, c.rotate); err != nil {
		return err
	}
	c.noteOverlap()
	return nil
}

type tokenRevokeCmd struct{ callerFlags }

func (c *tokenRevokeCmd) Run(ctx context.Context) error {
	if err := c.checkFile(ctx); err != nil {
		return err
	}
	if err := callers.Revoke(ctx, c.CallersFile, c.Name); err != nil {
		return err
	}
	note("%s is revoked in the callers file. A running bridge applies this within two seconds.", c.Name)
	if _, err := callers.Load(c.CallersFile); err != nil {
		note("The file still has a mistake: %v", err)
	}
	return nil
}
