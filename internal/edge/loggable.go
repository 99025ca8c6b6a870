package edge

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
)

// Anything that a client chose may be a secret pasted into the wrong field. So the log
// repeats only what these allow.
var (
	knownMethods = strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE")
	// A header's name of up to 19 letters and hyphens is too short to be a credential.
	knownHeaders = regexp.MustCompile(`^([A-Za-z-]{1,19}|Mcp-Protocol-Version)$`)
	// Browsers write origins, in which no generated secret fits: each has an underscore.
	plainOrigin = regexp.MustCompile(`^[a-z-]{1,20}://([a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})*|\[[0-9a-f:]+\])(:\d+)?$`)
	knownErrors = []string{
		"client sent an HTTP request to an HTTPS server", "first record does not look like a TLS handshake",
		"unsupported versions", "unsupported application protocols", "no cipher suite", "bad certificate", "unknown certificate",
		"expired certificate", "bad record MAC", "i/o timeout", "connection reset", "EOF", "too many open files",
	}
)

func loggableMethod(method string) string {
	if slices.Contains(knownMethods, method) {
		return method
	}
	return "no method of HTTP"
}

// loggableOrigin keeps an origin whole, since the operator may have to copy it into ALLOWED_ORIGINS.
func loggableOrigin(origin string) string {
	if plainOrigin.MatchString(origin) {
		return origin
	}
	return telemetry.Shorten(origin)
}

func loggableHeaders(header http.Header) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(header)), func(name string) bool { return !knownHeaders.MatchString(name) })
	if others := len(header) - len(names); others > 0 {
		names = append(names, fmt.Sprint(others, " more"))
	}
	return "headers: " + strings.Join(names, ", ")
}

// connectionErrors takes net/http's log, which strangers can write to, and which quotes
// parts of their TLS handshakes.
type connectionErrors struct{ recorder *telemetry.Recorder }

func (c connectionErrors) Write(line []byte) (int, error) {
	text, detail := string(line), "a connection failed"
	if strings.Contains(text, "TLS handshake error") {
		detail = "TLS handshake error"
	}
	if i := slices.IndexFunc(knownErrors, func(cause string) bool { return strings.Contains(text, cause) }); i >= 0 {
		detail += ": " + knownErrors[i]
	}
	c.recorder.Refused(telemetry.Refusal{Reason: outcome.BadConnection, Detail: detail})
	return len(line), nil
}
