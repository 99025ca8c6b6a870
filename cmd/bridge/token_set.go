package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// grantFlags say what a caller may do.
type grantFlags struct {
	Tools    []string `xor:"tools" sep:"none" placeholder:"A,B" help:"The tools that it may use, or 'all'."`
	ReadOnly bool     `xor:"tools" help:"Only list, search, docs and dice."`
	TextOnly *bool    `negatable:"" help:"Leave structuredContent out of its results, for a host that gives the model both."`

	config.LimitFlags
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
	flags := f.ByKey()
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
