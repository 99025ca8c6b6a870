package tools

import (
	"context"
	"fmt"
	"strings"

	"aipibridge/internal/quota"
)

// A Set is some of the seven tools. Sets combine with & and |.
type Set uint8

const (
	chat Set = 1 << iota
	taskList
	taskCreate
	taskComplete
	taskSearch
	docsQuery
	randomRoll

	// All is every tool.
	All Set = 1<<iota - 1

	// ReadOnly leaves out chat, because what chat can do is not known.
	ReadOnly = taskList | taskSearch | docsQuery | randomRoll
)

// ParseSet reads tool names as an operator types them.
func ParseSet(typed []string) (Set, error) {
	var set Set
	for _, name := range typed {
		tool := Find(strings.ToLower(strings.TrimSpace(name)))
		if tool == nil {
			return 0, fmt.Errorf("no tool is named %q: choose from %s", name, strings.Join(All.Names(), ", "))
		}
		set |= tool.Set
	}
	return set, nil
}

// Tools lists the set in the order of the catalogue.
func (s Set) Tools() []*Tool {
	var in []*Tool
	for _, tool := range catalogue {
		if s&tool.Set != 0 {
			in = append(in, tool)
		}
	}
	return in
}

// Names lists the names of its Tools.
func (s Set) Names() []string {
	var names []string
	for _, tool := range s.Tools() {
		names = append(names, tool.Name)
	}
	return names
}

// A Grant is what one caller was given. It says nothing of how that was proved.
type Grant struct {
	Name  string
	Tools Set
	Quota *quota.Meter
}

// WithTimeout starts the clock of one call.
func (g Grant) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, g.Quota.Limits().Timeout)
}
