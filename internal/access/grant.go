// Package access says what a caller may do: its tools, its limits, and how much
// of those it has used. It also says which addresses and files are private to this
// machine and its owner. It imports nothing of the bridge.
package access

import "time"

// A Grant is what one caller was given. It says nothing of how that was proved.
type Grant struct {
	Name     string
	Tools    Set
	TextOnly bool // results carry no structuredContent
	Meter    *Meter
}

// A Credential is what may be shown of one way in which a caller proves itself.
type Credential struct {
	Caller   string    `json:"caller"`
	Tools    []string  `json:"tools"`
	Kind     string    `json:"kind"`
	Single   bool      `json:"single,omitzero"` // it is the single token, which is in no callers file
	Created  time.Time `json:"created,omitzero"`
	Expires  time.Time `json:"expires,omitzero"`   // zero for never
	LastUsed time.Time `json:"last_used,omitzero"` // zero if not since start-up
}

// Outlasts reports whether c ends after other.
func (c Credential) Outlasts(other Credential) bool {
	if other.Expires.IsZero() {
		return false
	}
	return c.Expires.IsZero() || c.Expires.After(other.Expires)
}
