package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// credentialFlags say where the bridge's credentials are kept.
type credentialFlags struct {
	CallersFile string `env:"AIPI_BRIDGE_MCP_CALLERS_FILE" placeholder:"FILE" help:"The callers file, as for serve."`
	config.Token
}

var errNoCallersFile = errors.New("name the callers file: set AIPI_BRIDGE_MCP_CALLERS_FILE, as for serve, or pass --callers-file")

// noteSingleToken says where to change the single token, which no command can.
func (f credentialFlags) noteSingleToken() {
	place := "AIPI_BRIDGE_MCP_TOKEN, in the environment or settings.env"
	if f.TokenFile != "" {
		place = f.TokenFile + ", which AIPI_BRIDGE_MCP_TOKEN_FILE names"
	}
	note("default has the single token from %s. A bridge that starts with it gives it every tool: change or remove it there, and restart that bridge.", place)
}

// callerFlags name a caller to change.
type callerFlags struct {
	Name string `arg:"" help:"The caller's name, as logs and metrics show it."`
	credentialFlags
}

// checkFile comes before any change to the caller. It also says if that change will not reach the single token.
func (f callerFlags) checkFile() error {
	token, _ := f.Read() // one that cannot be read lets nobody in, and must not hold back a revocation
	if strings.EqualFold(f.Name, callers.Default) && callers.Single(token) != nil {
		f.noteSingleToken()
	}
	if f.CallersFile == "" {
		return errNoCallersFile
	}
	return nil
}

func (f callerFlags) edit(ctx context.Context, change func(*callers.Caller) error) (callers.Caller, error) {
	if err := f.checkFile(); err != nil {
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
