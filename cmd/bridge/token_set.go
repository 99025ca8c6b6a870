package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/sseauth/callers"
)

// grantFlags say what a caller may do.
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

func (f grantFlags) change() (change callers.Change, err error) {
	change.TextOnly = f.TextOnly
	change.Tools, err = callers.ParseTools(f.Tools...)
	switch {
	case err != nil:
		return change, err
	case f.ReadOnly:
		change.Tools = access.ReadOnly
	case change.Tools == 0 && f.Tools != nil:
		return change, errors.New("--tools is empty: name at least one tool")
	}
	flags := map[string]*string{
		"rate_limit": f.RateLimit, "write_limit": f.WriteLimit, "max_calls": f.MaxCalls,
		"max_sessions": f.MaxSessions, "max_result_bytes": f.MaxResultBytes, "timeout": f.Timeout,
	}
	for _, limit := range access.EachLimit {
		if flags[limit.Key] == nil {
			continue
		}
		value, err := callers.ParseLimit(limit, *flags[limit.Key])
		if err != nil {
			return change, fmt.Errorf("--%s: %w", strings.ReplaceAll(limit.Key, "_", "-"), err)
		}
		if limit.Set(&change.Limits, value); value == 0 {
			change.Reset = append(change.Reset, limit)
		}
	}
	return change, nil
}

type tokenSetCmd struct {
	Name string `arg:"" help:"The caller's name."`
	grantFlags
	callersFile
}

func (c *tokenSetCmd) Run(ctx context.Context) error {
	change, err := c.change()
	if err != nil {
		return err
	}
	if reflect.ValueOf(change).IsZero() {
		return errors.New("name something to change, such as --tools or --timeout: see `bridge token set --help`")
	}
	caller, err := c.edit(ctx, c.Name, func(file *callers.Document) error { return file.Set(c.Name, change) })
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s may use: %s. Limits: %s. A running bridge applies this within two seconds.\n",
		caller.Name, strings.Join(caller.Tools.Names(), ", "), caller.DescribeOverrides())
	return nil
}
