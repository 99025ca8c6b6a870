package mcp

import (
	"regexp"
)

// A Trace is a caller's W3C trace context, which is passed on to Bot Army as given.
type Trace struct{ Parent, State string }

var (
	traceParent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)
	// The standard forbids the version ff, and an id of zeros alone.
	forbiddenParent = regexp.MustCompile(`^ff|-(0{32}|0{16})-`)
	traceState      = regexp.MustCompile(`^[ -~]{1,512}$`)
)

// NewTrace leaves out what is not valid.
func NewTrace(parent, state string) Trace {
	if parent == "" || !traceParent.MatchString(parent) || forbiddenParent.MatchString(parent) {
		return Trace{}
	}
	if !traceState.MatchString(state) {
		return Trace{Parent: parent}
	}
	return Trace{parent, state}
}
