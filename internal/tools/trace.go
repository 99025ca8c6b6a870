package tools

import (
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
)

// A Trace is a caller's W3C trace context, as the caller spelled it.
type Trace struct{ Parent, State string }

var (
	traceParent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)
	traceState  = regexp.MustCompile(`^[ -~]{1,512}$`)
)

// Valid reports whether the trace may travel on.
func (t Trace) Valid() bool {
	const noTrace, noSpan = "-00000000000000000000000000000000-", "-0000000000000000-"
	return t.Parent != "" && traceParent.MatchString(t.Parent) &&
		!strings.HasPrefix(t.Parent, "ff") && !strings.Contains(t.Parent, noTrace) && !strings.Contains(t.Parent, noSpan)
}

func (t Trace) addTo(header nats.Header) {
	if !t.Valid() {
		return
	}
	header.Set("traceparent", t.Parent)
	if traceState.MatchString(t.State) {
		header.Set("tracestate", t.State)
	}
}
