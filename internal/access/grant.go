// Package access says what a caller may do: its tools, its limits, and how much
// of those it has used. It also says what is private to this machine and its user.
// It imports nothing of the bridge.
package access

import "context"

// A Grant is what one caller was given. It says nothing of how that was proved.
type Grant struct {
	Name     string
	Tools    Set
	TextOnly bool // results carry no structuredContent
	Meter    *Meter
}

// WithTimeout starts the clock of one call.
func (g Grant) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, g.Meter.Limits().Timeout)
}
