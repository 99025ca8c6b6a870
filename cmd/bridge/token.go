package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

type tokenCmd struct {
	New    tokenNewCmd    `cmd:"" help:"Add a caller and print its token, once."`
	List   tokenListCmd   `cmd:"" help:"Show the callers, their tools and when their credentials expire."`
	Set    tokenSetCmd    `cmd:"" help:"Change a caller's tools and limits. Its secret stays."`
	Rotate tokenRotateCmd `cmd:"" help:"Print a new token for a caller. The old one works a while longer."`
	Revoke tokenRevokeCmd `cmd:"" help:"Remove every credential of a caller, and so close its streams."`
}

// credentialFlags say where the bridge's credentials are kept.
type credentialFlags struct {
	CallersFile string `env:"AIPI_BRIDGE_MCP_CALLERS_FILE" placeholder:"FILE" help:"The callers file, as for serve."`
	config.Token
}

var errNoCallersFile = errors.New("name the callers file: set AIPI_BRIDGE_MCP_CALLERS_FILE, as for serve, or pass --callers-file")

// singleTokenNote says where to change the single token, which no command can.
func (f credentialFlags) singleTokenNote() string {
	place := "AIPI_BRIDGE_MCP_TOKEN, in the environment or settings.env"
	if f.TokenFile != "" {
		place = f.TokenFile + ", which AIPI_BRIDGE_MCP_TOKEN_FILE names"
	}
	return "default has the single token from " + place + ". A bridge that starts with it gives it every tool: change or remove it there, and restart that bridge."
}

// checkFile comes before any change to the named caller. It also says if that change will not reach the single token.
func (f credentialFlags) checkFile(name string) error {
	token, _ := f.Read() // one that cannot be read lets nobody in, and must not hold back a revocation
	if strings.EqualFold(name, callers.Default) && callers.Single(token) != nil {
		fmt.Fprintln(os.Stderr, f.singleTokenNote())
	}
	if f.CallersFile == "" {
		return errNoCallersFile
	}
	return nil
}

func (f credentialFlags) edit(ctx context.Context, name string, change func(*callers.Caller) error) (callers.Caller, error) {
	if err := f.checkFile(name); err != nil {
		return callers.Caller{}, err
	}
	return callers.Edit(ctx, f.CallersFile, name, change)
}

// editExisting is for a change that must not add a caller.
func (f credentialFlags) editExisting(ctx context.Context, name string, change func(*callers.Caller) error) (callers.Caller, error) {
	return f.edit(ctx, name, func(caller *callers.Caller) error {
		if caller.Tools == 0 {
			return callers.NoCaller(name)
		}
		return change(caller)
	})
}

// grantFlags say what a caller may do. An option is a pointer where an empty value,
// as from an unset shell variable, must not mean the default.
type grantFlags struct {
	Tools    []string `xor:"tools" sep:"none" placeholder:"A,B" help:"The tools that it may use, or 'all'."`
	ReadOnly bool     `xor:"tools" help:"Only list, search, docs and dice."`
	TextOnly *bool    `negatable:"" help:"Leave structuredContent out of its results, for a host that gives the model both."`

	RateLimit      *string `placeholder:"N" help:"Requests a second. Each limit also takes 'default', for the bridge's setting."`
	WriteLimit     *string `placeholder:"N" help:"Creates and completes a minute."`
	MaxCalls       *string `placeholder:"N" help:"Calls in flight."`
	MaxSessions    *string `placeholder:"N" help:"Open streams."`
	MaxResultBytes *string `placeholder:"N" help:"Size of one call's whole response."`
	Timeout        *string `placeholder:"8s" help:"Time for one call."`
}

// tools is zero if none were named.
func (f grantFlags) tools() (access.Set, error) {
	if f.ReadOnly {
		return access.ReadOnly, nil
	}
	tools, err := callers.ParseTools(f.Tools...)
	if err == nil && tools == 0 && f.Tools != nil {
		return 0, errors.New("--tools is empty: name at least one tool")
	}
	return tools, err
}

func (f grantFlags) setLimits(caller *callers.Caller) error {
	if f.TextOnly != nil {
		caller.TextOnly = *f.TextOnly
	}
	byKey := map[string]*string{
		"rate_limit": f.RateLimit, "write_limit": f.WriteLimit, "max_calls": f.MaxCalls,
		"max_sessions": f.MaxSessions, "max_result_bytes": f.MaxResultBytes, "timeout": f.Timeout,
	}
	for key, typed := range byKey {
		if typed == nil {
			continue
		}
		if err := caller.SetLimit(key, *typed); err != nil {
			return fmt.Errorf("--%s: %w", strings.ReplaceAll(key, "_", "-"), err)
		}
	}
	return nil
}

type tokenNewCmd struct {
	Name string `arg:"" help:"The caller's name, as logs and metrics show it. It gets every tool, or for a secret path the read-only ones."`
	grantFlags
	Expires      string  `default:"never" placeholder:"90d" help:"A length of time or a date. Default: never."`
	SecretPath   bool    `xor:"kind" help:"Make a secret for the URL (/k/SECRET/mcp), for a client that cannot send a header."`
	OAuthSubject *string `xor:"kind" name:"oauth-subject" placeholder:"SUB" help:"Make no secret: let in this account at the OAuth issuer."`
	OAuthIssuer  string  `name:"oauth-issuer" env:"AIPI_BRIDGE_MCP_OAUTH_ISSUER" placeholder:"URL" help:"That account's issuer, as for serve."`
	credentialFlags
}

func (c *tokenNewCmd) Run(ctx context.Context) error {
	tools, toolsErr := c.tools()
	credential, err := c.credential()
	if err := errors.Join(toolsErr, err); err != nil {
		return err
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

func (c *tokenNewCmd) credential() (credential callers.Credential, err error) {
	credential = callers.Credential{Kind: callers.Token, Created: time.Now()}
	switch {
	case c.SecretPath:
		credential.Kind = callers.Path
	case c.OAuthSubject != nil:
		credential.Kind = callers.OAuth
		credential.Issuer = strings.TrimSpace(c.OAuthIssuer)
		credential.Subject = strings.TrimSpace(*c.OAuthSubject)
		if credential.Issuer == "" || credential.Subject == "" {
			return credential, errors.New("an account needs both --oauth-subject and its issuer: set AIPI_BRIDGE_MCP_OAUTH_ISSUER or pass --oauth-issuer")
		}
	}
	credential.Expires, err = expiry(c.Expires)
	return credential, err
}

func expiry(typed string) (time.Time, error) {
	end, err := callers.ParseExpiry(typed, time.Now())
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

type tokenSetCmd struct {
	Name string `arg:"" help:"The caller's name."`
	grantFlags
	credentialFlags
}

func (c *tokenSetCmd) Run(ctx context.Context) error {
	if reflect.ValueOf(c.grantFlags).IsZero() {
		return errors.New("name something to change, such as --tools or --timeout: see `aipi-bridge token set --help`")
	}
	tools, err := c.tools()
	if err != nil {
		return err
	}
	caller, err := c.editExisting(ctx, c.Name, func(caller *callers.Caller) error {
		if tools != 0 {
			caller.Tools = tools
		}
		return c.setLimits(caller)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s may use: %s. Limits: %s. A running bridge applies this within two seconds.\n",
		caller.Name, strings.Join(caller.Tools.Names(), ", "), ownLimits(caller))
	return nil
}

type tokenRotateCmd struct {
	Name    string  `arg:"" help:"The caller's name."`
	Overlap string  `default:"24h" help:"How long the old token still works; 0 ends it now."`
	Expires *string `placeholder:"90d" help:"A length of time, a date or 'never'. Default: as long as the old token had."`
	credentialFlags
}

func (c *tokenRotateCmd) Run(ctx context.Context) error {
	overlap, err := callers.ParseSpan(c.Overlap)
	if err != nil {
		return fmt.Errorf("--overlap: %w", err)
	}
	var expires *time.Time
	if c.Expires != nil {
		end, err := expiry(*c.Expires)
		if err != nil {
			return err
		}
		expires = &end
	}
	var secret string
	caller, err := c.editExisting(ctx, c.Name, func(caller *callers.Caller) (err error) {
		secret, err = caller.Rotate(time.Now(), overlap, expires)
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
	credentialFlags
}

func (c *tokenRevokeCmd) Run(ctx context.Context) error {
	if err := c.checkFile(c.Name); err != nil {
		return err
	}
	if err := callers.Revoke(ctx, c.CallersFile, c.Name); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s is revoked in the callers file. A running bridge applies this within two seconds.\n", c.Name)
	if _, err := callers.Load(c.CallersFile); err != nil {
		fmt.Fprintf(os.Stderr, "The file still has a mistake: %v\n", err)
	}
	return nil
}
