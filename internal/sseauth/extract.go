package sseauth

import (
	"net/http"
	"slices"
	"strings"

	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
)

// A sentCredential is the one credential that a request carries.
type sentCredential struct {
	secret string
	kind   callers.Kind
	source string // where it was, for the log
}

// In net/http's spelling. Some vendors' forms allow only the second.
var credentialHeaders = [...]string{"Authorization", "X-Api-Key"}

const blanks = " \t"

// extract finds the credential. The same one may come several times, but two
// that differ are refused: choosing either could act for the wrong caller. What
// cannot be meant for the bridge counts only when there is nothing else.
func (a *Authenticator) extract(r *http.Request, pathSecret string) (sentCredential, *outcome.Refusal) {
	var sent, foreign sentCredential
	if pathSecret != "" {
		sent = sentCredential{pathSecret, callers.Path, "path"}
	}
	for _, name := range credentialHeaders {
		for _, line := range r.Header[name] {
			inOtherScheme := false
			for value := range strings.SplitSeq(line, ", ") { // as proxies join repeated headers
				secret := withoutScheme(value)
				// Digest and AWS signatures go on after a comma.
				inOtherScheme = strings.ContainsAny(secret, blanks) || inOtherScheme && secret == strings.Trim(value, blanks)
				switch {
				case secret == "":
				case inOtherScheme || a.isForeign(secret):
					if foreign.secret == "" {
						foreign = sentCredential{secret, callers.Token, name}
					}
				case sent.secret == "":
					sent = sentCredential{secret, callers.Token, name}
				case secret != sent.secret: // both are the sender's, so timing tells it nothing
					return sent, refuse(outcome.ConflictingCredentials, sent.source+" and "+name+" hold different credentials")
				}
			}
		}
	}
	switch {
	case sent.secret != "":
		return sent, nil
	case foreign.secret != "":
		return foreign, nil
	}
	return sent, explainAbsence(r)
}

// isForeign recognises what a client sends for a key that was never set or filled in
// and, when OAuth is off, the JWT that a login proxy adds.
func (a *Authenticator) isForeign(secret string) bool {
	unset := slices.Contains([]string{"undefined", "null", "None"}, secret) || strings.ContainsAny(secret[:1], "<{$")
	return (unset || a.verifier == nil && isJWT(secret)) && a.lookUp(secret) == nil
}

func isJWT(secret string) bool {
	return strings.HasPrefix(secret, "eyJ") && strings.Count(secret, ".") == 2
}

// withoutScheme strips Bearer however often it is there: some forms add it to
// whatever is pasted, and others add nothing. No token holds a blank.
func withoutScheme(value string) string {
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
func (s sentCredential) flaw() string {
	switch {
	case strings.ContainsAny(s.secret, blanks):
		return "it has a scheme other than Bearer, or a space inside the token"
	case strings.ContainsAny(s.secret[:1], `"'<{$`):
		return "it starts with a quote or looks like a placeholder"
	}
	return ""
}

// Where people put a token by mistake. No other name is logged, since a name
// could be a token that was pasted into the wrong field.
var mistakenHeaders = [...]string{
	"Access-Token", "Api-Key", "Api_key", "Apikey", "Auth", "Authentication", "Authorisation", "Bearer", "Token",
	"X-Access-Token", "X-Api-Token", "X-Apikey", "X-Auth", "X-Auth-Token", "X-Authorization", "X-Token", "X_api_key",
}

// explainAbsence describes a request with no credential by what it has instead.
func explainAbsence(r *http.Request) *outcome.Refusal {
	for name := range r.URL.Query() {
		if suggestsCredential(name) {
			return refuse(outcome.TokenInQuery, "the query seems to hold a token, and no header does")
		}
	}
	for _, name := range credentialHeaders {
		if r.Header[name] != nil {
			return refuse(outcome.MissingToken, name+" is empty")
		}
	}
	const detail = "no Authorization or X-Api-Key header"
	for _, name := range mistakenHeaders {
		if r.Header[name] != nil {
			return refuse(outcome.MissingToken, detail+"; "+name+" is not read")
		}
	}
	return refuse(outcome.MissingToken, detail)
}

func suggestsCredential(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"token", "key", "auth", "secret", "bearer"}, func(word string) bool {
		return strings.Contains(name, word)
	})
}
