package sseauth

import (
	"net/http"
	"strings"

	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
)

// presented is the one credential that a request carries.
type presented struct {
	secret string
	kind   callers.Kind
	source string // where it was, for the log
}

// In net/http's spelling. Some vendors' forms allow only the second.
var credentialHeaders = [...]string{"Authorization", "X-Api-Key"}

const shortestToken = 20

// present finds the credential. The same one may come several times, but two
// that differ are refused: choosing either could act for the wrong caller.
func present(r *http.Request, pathSecret string) (presented, *outcome.Refusal) {
	shown := presented{kind: callers.Token}
	if pathSecret != "" {
		shown = presented{pathSecret, callers.Path, "path"}
	}
	for _, name := range credentialHeaders {
		for _, value := range r.Header[name] {
			switch secret := bare(value); {
			case secret == "":
			case shown.secret == "":
				shown.secret, shown.source = secret, name
			case secret != shown.secret: // both are the sender's, so timing tells it nothing
				return shown, conflicting(shown.source, name)
			}
		}
	}
	if shown.secret == "" {
		return shown, absent(r)
	}
	return shown, nil
}

// bare strips the scheme however often it is there: some forms add "Bearer" to
// whatever is pasted, and others add nothing. No token holds a blank.
func bare(value string) string {
	const blanks = " \t"
	for {
		value = strings.Trim(value, blanks)
		end := strings.IndexAny(value, blanks)
		if end < 0 {
			end = len(value)
		}
		if !strings.EqualFold(strings.TrimSuffix(value[:end], ":"), "Bearer") {
			return value
		}
		value = value[end:]
	}
}

// flaw says what is visibly wrong with a secret, without quoting any of it.
func (p presented) flaw() string {
	switch {
	case strings.ContainsAny(p.secret, " \t"):
		return "it has a scheme other than Bearer, or a space inside the token"
	case strings.ContainsAny(p.secret[:1], `"'<{$`):
		return "it starts with a quote or looks like a placeholder"
	}
	return ""
}

// absent explains a request with no credential by what it has instead.
func absent(r *http.Request) *outcome.Refusal {
	for name := range r.URL.Query() {
		if suggestsCredential(name) {
			return inQuery()
		}
	}
	for _, name := range credentialHeaders {
		if r.Header[name] != nil {
			return missing(name + " is empty")
		}
	}
	for name := range r.Header {
		// A longer name could be a token that was pasted into the wrong field.
		if len(name) < shortestToken && suggestsCredential(name) {
			return missing("no Authorization or X-Api-Key header; " + name + " is not read")
		}
	}
	return missing("no Authorization or X-Api-Key header")
}

func suggestsCredential(name string) bool {
	name = strings.ToLower(name)
	for _, word := range [...]string{"token", "key", "auth", "secret", "bearer"} {
		if strings.Contains(name, word) {
			return true
		}
	}
	return false
}
