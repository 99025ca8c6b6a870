package telemetry

import (
	"log/slog"
	"strings"

	"aipibridge/internal/redact"
)

// In bytes.
const (
	maxName   = 64
	maxDetail = 300
	maxError  = 2000 // of the bridge's own errors, which name whole paths
)

// RedactWith sets the function that takes credentials out of text. Call it before
// the bridge serves.
func (r *Recorder) RedactWith(redactor func(string) string) { r.redactor.Store(&redactor) }

// clean makes text that a client or a peer chose fit to keep. It redacts first,
// since a secret that has been cut is no longer recognised.
func (r *Recorder) clean(text string, limit int) string {
	if redactor := r.redactor.Load(); redactor != nil && text != "" {
		text = (*redactor)(text)
	}
	return clip(text, limit)
}

// cleanName also takes out what only looks like a credential, such as a revoked one.
func (r *Recorder) cleanName(name string) string { return r.clean(redact.Random(name), maxName) }

// clip bounds text, and leaves it valid UTF-8.
func clip(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// optional is an attribute that is left out when it is empty.
func optional(key, value string) slog.Attr {
	if value == "" {
		return slog.Attr{}
	}
	return slog.String(key, value)
}
