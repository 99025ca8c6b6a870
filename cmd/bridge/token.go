package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"aipibridge/internal/sseauth/callers"
)

type tokenCmd struct {
	New    tokenNewCmd    `cmd:"" help:"Add a caller and print its token, once."`
	List   tokenListCmd   `cmd:"" help:"Show the callers, their tools and when their credentials expire."`
	Set    tokenSetCmd    `cmd:"" help:"Change a caller's tools and limits. Its secret stays."`
	Rotate tokenRotateCmd `cmd:"" help:"Print a new token for a caller. The old one works a while longer."`
	Revoke tokenRevokeCmd `cmd:"" help:"Remove every credential of a caller, and so close its streams."`
}

type callersFile struct {
	CallersFile string `env:"AIPI_BRIDGE_MCP_CALLERS_FILE" placeholder:"FILE" help:"The callers file, as for serve."`
}

func (f callersFile) check() error {
	if f.CallersFile == "" {
		return errors.New("name the callers file: set AIPI_BRIDGE_MCP_CALLERS_FILE, as for serve, or pass --callers-file")
	}
	return nil
}

func (f callersFile) edit(ctx context.Context, name string, change func(*callers.Document) error) (callers.Caller, error) {
	if err := f.check(); err != nil {
		return callers.Caller{}, err
	}
	return callers.Edit(ctx, f.CallersFile, name, change)
}

// Options are pointers where an empty value, as from an unset shell variable,
// must not mean the default: every tool, for ever.
type tokenNewCmd struct {
	Name string `arg:"" help:"The caller's name, as logs and metrics show it. It gets every tool, or for a secret path the read-only ones."`
	grantFlags
	Expires      *string `placeholder:"90d" help:"A length of time or a date. Default: never."`
	SecretPath   bool    `xor:"kind" help:"Make a secret for the URL (/k/SECRET/mcp), for a client that cannot send a header."`
	OAuthSubject *string `xor:"kind" name:"oauth-subject" placeholder:"SUB" help:"Make no secret: let in this account at the OAuth issuer."`
	OAuthIssuer  string  `name:"oauth-issuer" env:"AIPI_BRIDGE_MCP_OAUTH_ISSUER" placeholder:"URL" help:"That account's issuer, as for serve."`
	callersFile
}

func (c *tokenNewCmd) Run(ctx context.Context) error {
	change, err := c.change()
	if err != nil {
		return err
	}
	credential, err := c.credential(time.Now())
	if err != nil {
		return err
	}
	var secret string
	caller, err := c.edit(ctx, c.Name, func(file *callers.Document) (err error) {
		if secret, err = file.Add(c.Name, change.Tools, credential); err != nil {
			return err
		}
		return file.Set(c.Name, change)
	})
	if err != nil {
		return err
	}
	return announce(caller, secret)
}

func (c *tokenNewCmd) credential(now time.Time) (credential callers.Credential, err error) {
	credential = callers.Credential{Kind: callers.Token, Created: now}
	switch {
	case c.SecretPath:
		credential.Kind = callers.Path
	case c.OAuthSubject != nil:
		credential.Kind = callers.OAuth
		credential.Issuer, credential.Subject = strings.TrimSpace(c.OAuthIssuer), strings.TrimSpace(*c.OAuthSubject)
		if credential.Issuer == "" || credential.Subject == "" {
			return credential, errors.New("an account needs both --oauth-subject and its issuer: set AIPI_BRIDGE_MCP_OAUTH_ISSUER or pass --oauth-issuer")
		}
	}
	if c.Expires != nil {
		credential.Expires, err = expiry(*c.Expires, now)
	}
	return credential, err
}

func expiry(typed string, now time.Time) (time.Time, error) {
	end, err := callers.ParseExpiry(typed, now)
	if err != nil {
		return end, fmt.Errorf("--expires: %w", err)
	}
	return end, nil
}

// announce prints the secret alone on standard output, and the rest on standard error.
func announce(caller callers.Caller, secret string) error {
	newest := caller.Credentials[len(caller.Credentials)-1]
	fmt.Fprintf(os.Stderr, "%s may use: %s. Expires: %s.\n", caller.Name, strings.Join(caller.Tools.Names(), ", "), moment(newest.Expires, "never"))
	switch newest.Kind {
	case callers.OAuth:
		return nil
	case callers.Path:
		fmt.Fprintln(os.Stderr, "The secret is shown only now. The client's URL ends in /k/SECRET/mcp or /k/SECRET/sse.")
	case callers.Token:
		fmt.Fprintln(os.Stderr, "The token is shown only now. The client sends it as `Authorization: Bearer TOKEN`.")
	}
	if _, err := fmt.Println(secret); err != nil {
		return fmt.Errorf("the secret is stored but was not printed, so rotate it: %w", err)
	}
	return nil
}

func moment(t time.Time, ifZero string) string {
	if t.IsZero() {
		return ifZero
	}
	return t.UTC().Format(time.RFC3339)
}

type tokenListCmd struct{ callersFile }

func (c *tokenListCmd) Run(context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	list, err := callers.Load(c.CallersFile)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tCREDENTIAL\tSTATE\tCREATED\tEXPIRES\tTOOLS\tLIMITS")
	for _, caller := range list {
		given := strings.Join(callers.ToolWords(caller.Tools), ",") + "\t" + caller.DescribeOverrides()
		if len(caller.Credentials) == 0 {
			fmt.Fprintf(table, "%s\t-\trevoked\t-\t-\t%s\n", caller.Name, given)
		}
		for _, credential := range caller.Credentials {
			kind, state := string(credential.Kind), "active"
			if credential.Kind == callers.OAuth {
				kind = fmt.Sprintf("oauth %q", credential.Subject)
			}
			if credential.Expired(time.Now()) {
				state = "expired"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
				caller.Name, kind, state, moment(credential.Created, "-"), moment(credential.Expires, "never"), given)
		}
	}
	return table.Flush()
}

type tokenRotateCmd struct {
	Name    string  `arg:"" help:"The caller's name."`
	Overlap string  `default:"24h" help:"How long the old token still works; 0 ends it now."`
	Expires *string `placeholder:"90d" help:"A length of time, a date or 'never'. Default: as long as the old token had."`
	callersFile
}

func (c *tokenRotateCmd) Run(ctx context.Context) error {
	overlap, err := callers.ParseSpan(c.Overlap)
	if err != nil {
		return fmt.Errorf("--overlap: %w", err)
	}
	rotation := callers.Rotation{Now: time.Now(), Overlap: overlap}
	if c.Expires != nil {
		end, err := expiry(*c.Expires, rotation.Now)
		if err != nil {
			return err
		}
		rotation.Expires = &end
	}
	var secret string
	caller, err := c.edit(ctx, c.Name, func(file *callers.Document) (err error) {
		secret, err = file.Rotate(c.Name, rotation)
		return err
	})
	if err != nil {
		return err
	}
	old := "no longer works"
	for _, credential := range caller.Credentials[:len(caller.Credentials)-1] {
		if credential.Kind != callers.OAuth {
			old = "works until " + moment(credential.Expires, "")
		}
	}
	fmt.Fprintf(os.Stderr, "The old secret %s.\n", old)
	return announce(caller, secret)
}

type tokenRevokeCmd struct {
	Name string `arg:"" help:"The caller's name."`
	callersFile
}

func (c *tokenRevokeCmd) Run(ctx context.Context) error {
	var mistake error
	caller, err := c.edit(ctx, c.Name, func(file *callers.Document) error {
		mistake = file.Mistake()
		return file.Revoke(c.Name)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s is revoked. A running bridge refuses it within two seconds.\n", caller.Name)
	if mistake != nil {
		fmt.Fprintf(os.Stderr, "%s still has a mistake, and no bridge starts with it: %v\n", c.CallersFile, mistake)
	}
	return nil
}
