package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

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
	Name string `arg:"" help:"The caller's name, as logs and metrics show it."`
	toolFlags
	limitFlags
	Expires      expiry  `placeholder:"90d" help:"A length of time or a date. Default: never."`
	SecretPath   bool    `xor:"kind" help:"Make a secret for the URL (/k/SECRET/mcp), for a client that cannot send a header."`
	OAuthSubject *string `xor:"kind" name:"oauth-subject" placeholder:"SUB" help:"Make no secret: let in this account at the OAuth issuer."`
	OAuthIssuer  string  `name:"oauth-issuer" env:"AIPI_BRIDGE_MCP_OAUTH_ISSUER" placeholder:"URL" help:"That account's issuer, as for serve."`
	credentialFlags
}

func (c *tokenNewCmd) Run(ctx context.Context) error {
	tools, err := c.tools()
	if err != nil {
		return err
	}
	credential := callers.Credential{Kind: callers.Token, Created: time.Now(), Expires: time.Time(c.Expires)}
	if c.SecretPath {
		credential.Kind = callers.Path
	}
	if c.OAuthSubject != nil {
		credential.Kind = callers.OAuth
		credential.Issuer = strings.TrimSpace(c.OAuthIssuer)
		credential.Subject = strings.TrimSpace(*c.OAuthSubject)
		if credential.Issuer == "" || credential.Subject == "" {
			return errors.New("an account needs both --oauth-subject and its issuer: set AIPI_BRIDGE_MCP_OAUTH_ISSUER or pass --oauth-issuer")
		}
	}
	var secret string
	caller, err := c.edit(ctx, c.Name, func(caller *callers.Caller) (err error) {
		secret, err = caller.Add(tools, credential)
		return errors.Join(err, c.setLimits(caller))
	})
	if err != nil {
		return err
	}
	return announce(caller, secret)
}

// announce prints the secret alone on standard output, and the rest on standard error.
func announce(caller callers.Caller, secret string) error {
	newest := caller.Credentials[len(caller.Credentials)-1]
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
	Name string `arg:"" help:"The caller's name."`
	toolFlags
	limitFlags
	credentialFlags
}

func (c *tokenSetCmd) Run(ctx context.Context) error {
	tools, err := c.tools()
	if err != nil {
		return err
	}
	if tools == 0 && c.limitFlags == (limitFlags{}) {
		return errors.New("name something to change, such as --tools or --timeout: see `aipi-bridge token set --help`")
	}
	caller, err := c.edit(ctx, c.Name, func(caller *callers.Caller) error {
		if caller.Tools == 0 {
			return callers.NoCaller(c.Name)
		}
		if tools != 0 {
			caller.Tools = tools
		}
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
	Name string `arg:"" help:"The caller's name."`
	rotationFlags
	credentialFlags
}

func (c *tokenRotateCmd) Run(ctx context.Context) error {
	now, overlap := time.Now(), time.Duration(c.Overlap)
	var secret string
	caller, err := c.edit(ctx, c.Name, func(caller *callers.Caller) (err error) {
		secret, err = caller.Rotate(now, overlap, (*time.Time)(c.Expires))
		return err
	})
	if err != nil {
		return err
	}
	note("The old secret works until %s at the latest.", moment(now.Add(overlap), ""))
	return announce(caller, secret)
}

type tokenRevokeCmd struct {
	Name string `arg:"" help:"The caller's name."`
	credentialFlags
}

func (c *tokenRevokeCmd) Run(ctx context.Context) error {
	if err := c.checkFile(c.Name); err != nil {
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
