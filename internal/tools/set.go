package tools

import (
	"fmt"
	"slices"
	"strings"

	"aipibridge/internal/quota"
)

// A Set is some of the seven tools. Sets combine with & and |.
type Set uint8

// In the order of the catalogue.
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

var names = []string{
	"bridge_chat", "gtd_task_list", "gtd_task_create", "gtd_task_complete",
	"gtd_task_search", "internal_docs_query", "random_roll",
}

// ParseSet reads tool names as an operator types them.
func ParseSet(typed []string) (Set, error) {
	var set Set
	for _, name := range typed {
		i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return 0, fmt.Errorf("no tool is named %q: choose from %s", name, strings.Join(names, ", "))
		}
		set |= 1 << i
	}
	return set, nil
}

// Names lists the set in the order of the catalogue.
func (s Set) Names() []string {
	var in []string
	for i, name := range names {
		if s&(1<<i) != 0 {
			in = append(in, name)
		}
	}
	return in
}

// A Grant is what one caller was given. It says nothing of how that was proved.
type Grant struct {
	Name  string
	Tools Set
	Quota *quota.Meter
}
