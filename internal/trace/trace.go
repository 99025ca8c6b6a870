// Package trace checks the W3C trace context that a caller may pass to Bot Army.
package trace

import (
	"regexp"
	"strings"
)

// A Context is a caller's W3C trace context, as the caller spelled it.
type Context struct{ Parent, State string }

var (
	traceParent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)
	traceState  = regexp.MustCompile(`^[ -~]{1,512}$`)
)

// Valid reports whether the trace may travel on.
func (t Context) Valid() bool {
	const noTrace, noSpan = "-00000000000000000000000000000000-", "-0000000000000000-"
	return t.Parent != "" && traceParent.MatchString(t.Parent) &&
		!strings.HasPrefix(t.Parent, "ff") && !strings.Contains(t.Parent, noTrace) && !strings.Contains(t.Parent, noSpan)
}

// AddTo puts a valid trace among a message's headers.
func (t Context) AddTo(header map[string][]string) {
	if !t.Valid() {
		return
	}
	header["traceparent"] = []string{t.Parent}
	if traceState.MatchString(t.State) {
		header["tracestate"] = []string{t.State}
	}
}
