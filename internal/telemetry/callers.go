package telemetry

import (
	"sync/atomic"
	"time"
)

// CallerInfo is what may be shown of a caller.
type CallerInfo struct {
	Name        string
	Tools       []string
	Credentials []Credential
}

// A Credential is what may be shown of one.
type Credential struct {
	Kind    string    `json:"kind"`
	Created time.Time `json:"created,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	Use     *Use      `json:"-"`
}

// A Use holds when a credential was last accepted. The zero value is ready.
type Use struct{ unixMilli atomic.Int64 }

// Touch notes that the credential is being used now.
func (u *Use) Touch() { u.unixMilli.Store(time.Now().UnixMilli()) }

func (u *Use) last() time.Time {
	if u == nil || u.unixMilli.Load() == 0 {
		return time.Time{}
	}
	return time.UnixMilli(u.unixMilli.Load())
}

// Callers replaces the list of callers that hold a credential. The Recorder keeps the slice.
func (r *Recorder) Callers(callers []CallerInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.callers = callers
}

// lastExpiry is when the caller loses its last credential, or zero for never.
func (c CallerInfo) lastExpiry() (last time.Time) {
	for _, credential := range c.Credentials {
		if credential.Expires.IsZero() {
			return time.Time{}
		}
		if credential.Expires.After(last) {
			last = credential.Expires
		}
	}
	return last
}

// inUseExpiry is when the credential that was used last expires. It is zero if that
// never does, or none was used.
func (c CallerInfo) inUseExpiry() time.Time {
	var used, expires time.Time
	for _, credential := range c.Credentials {
		if last := credential.Use.last(); last.After(used) {
			used, expires = last, credential.Expires
		}
	}
	return expires
}
