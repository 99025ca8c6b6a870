package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/monitor"
	"aipibridge/internal/setup"
	"aipibridge/internal/sseauth/callers"
)

// credentialFlags say where the bridge's credentials are kept.
type credentialFlags struct {
	CallersFile string `env:"AIPI_BRIDGE_MCP_CALLERS_FILE" placeholder:"FILE" help:"The callers file, as for serve."`
	config.Token
}

var errNoCallersFile = errors.New("name the callers file: set AIPI_BRIDGE_MCP_CALLERS_FILE, as for serve, or pass --callers-file")

// findSingle returns the caller of the single token as a list of one, or of none, and where that token is.
func (f credentialFlags) findSingle(running monitor.Status) (single []callers.Caller, place string, err error) {
	token, err := f.Read()
	single = callers.Single(token)
	switch {
	case single != nil && f.TokenFile != "":
		place = f.TokenFile + ", which AIPI_BRIDGE_MCP_TOKEN_FILE names"
	case single != nil:
		place = "AIPI_BRIDGE_MCP_TOKEN, in the environment or settings.env"
	case slices.ContainsFunc(running.Credentials, func(c access.Credential) bool { return c.Single }):
		single = callers.Single("not known here")
		place = "the environment of the running bridge"
	}
	return single, place, err
}

// noteSingleToken says where to change the single token, which no command can.
func noteSingleToken(place string) {
	note("default has the single token from %s. A bridge that starts with it gives it every tool: change or remove it there, and restart that bridge.", place)
}

func fetchStatus(ctx context.Context) (monitor.Status, error) {
	settings, err := config.FromEnvironment()
	if err != nil {
		return monitor.Status{}, err
	}
	return setup.FetchStatus(ctx, settings)
}

// callerFlags name a caller to change.
type callerFlags struct {
	Name string `arg:"" help:"The caller's name, as logs and metrics show it."`
	credentialFlags
}

// checkFile comes before any change to the caller. It also says if that change will not reach the single token.
func (f callerFlags) checkFile(ctx context.Context) error {
	if strings.EqualFold(f.Name, callers.Default) {
		// Neither failure lets anybody in, and neither must hold back a revocation.
		running, _ := fetchStatus(ctx)
		if single, place, _ := f.findSingle(running); single != nil {
			noteSingleToken(place)
		}
	}
	if f.CallersFile == "" {
		return errNoCallersFile
	}
	return nil
}

func (f callerFlags) edit(ctx context.Context, change func(*callers.Caller) error) (callers.Caller, error) {
	if err := f.checkFile(ctx); err != nil {
		return callers.Caller{}, err
	}
	return callers.Edit(ctx, f.CallersFile, f.Name, change)
}

type limitFlags struct {
	TextOnly       *bool  `negatable:"" help:"Leave structuredContent out of its results, for a host that gives the model both."`
	RateLimit      string `placeholder:"N" help:"Requests a second. Each limit also takes 'default', for the bridge's setting."`
	WriteLimit     string `placeholder:"N" help:"Creates and completes a minute."`
	MaxCalls       string `placeholder:"N" help:"Calls in flight."`
	MaxSessions    string `placeholder:"N" help:"Open streams."`
	MaxResultBytes string `placeholder:"N" help:"Size of one call's whole response."`
	Timeout        string `placeholder:"8s" help:"Time for one call."`
}

func (f limitFlags) setLimits(caller *callers.Caller) error {
	if f.TextOnly != nil {
		caller.TextOnly = *f.TextOnly
	}
	byKey := map[string]string{
		"rate_limit": f.RateLimit, "write_limit": f.WriteLimit, "max_calls": f.MaxCalls,
		"max_sessions": f.MaxSessions, "max_result_bytes": f.MaxResultBytes, "timeout": f.Timeout,
	}
	for key, typed := range byKey {
		if typed == "" {
			continue
		}
		if err := caller.SetLimit(key, typed); err != nil {
			return fmt.Errorf("--%s: %w", strings.ReplaceAll(key, "_", "-"), err)
		}
	}
	return nil
}
