package monitor

import (
	"regexp"
	"strings"
)

// In bytes.
const (
	maxName   = 64
	maxDetail = 300
	maxError  = 2000 // of the bridge's own errors, which name whole paths
)

// Every credential is 20 or more characters of printable ASCII without a space. A run
// that clip has cut off may have been that long too.
var longRun = regexp.MustCompile(`([!-~]{8})(?:[!-~]{12,}…?|[!-~]*…$)`)

// Shorten makes a name that a client chose fit to show: whatever is long enough to be
// a credential is cut to its first 8 characters. It knows no secret, so what it
// returns confirms no guess.
func Shorten(name string) string { return shorten(name, maxName) }

// ShortenText is Shorten for a longer text.
func ShortenText(text string) string { return shorten(text, maxDetail) }

func shorten(text string, limit int) string {
	return longRun.ReplaceAllString(clip(text, limit), "$1…")
}

// clip bounds text, and leaves it valid UTF-8.
func clip(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.ToValidUTF8(text, "")
}
