package access

import (
	"slices"
)

// A Set is some of the seven tools. Sets combine with & and |.
type Set uint8

// The tools, each as a set of one.
const (
	Chat Set = 1 << iota
	TaskList
	TaskCreate
	TaskComplete
	TaskSearch
	DocsQuery
	RandomRoll

	// All is every tool.
	All Set = 1<<iota - 1

	// Writes are the tools that change a task.
	Writes = TaskCreate | TaskComplete
	// ReadOnly leaves out chat, because what chat can do is not known.
	ReadOnly = TaskList | TaskSearch | DocsQuery | RandomRoll
)

// In the order of the constants.
var toolNames = []string{
	"bridge_chat", "gtd_task_list", "gtd_task_create", "gtd_task_complete", "gtd_task_search", "internal_docs_query", "random_roll",
}

// Named returns the tool with exactly this name, or the empty set.
func Named(name string) Set {
	if i := slices.Index(toolNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Names lists the set's tools, always in the same order.
func (s Set) Names() []string {
	var names []string
	for i, name := range toolNames {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
