package sseauth

import (
	"net/http"
	"regexp"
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

// extract finds the credential in the path, Authorization or X-API-Key. The same
// one may come several times, but two that differ are refused: choosing either
// could act for the wrong caller. A value that is no token, such as a proxy's own
// login or an unfilled placeholder, counts only when there is nothing else.
func (a *Authenticator) extract(r *http.Request, pathSecret string) (sentCredential, *outcome.Refusal) {
	sent := sentCredential{pathSecret, callers.Path, "path"}
	for _, name := range []string{"Authorization", "X-Api-Key"} {
		// Proxies join repeated headers with a comma.
		for value := range strings.SplitSeq(strings.Join(r.Header[name], ", "), ", ") {
			next := sentCredential{withoutScheme(value), callers.Token, name}
			if sent.secret == "" {
				sent = next
			}
			// Both secrets are the sender's, so the time that comparing them takes tells it nothing.
			if next.secret == sent.secret || !a.isToken(next.secret) {
				continue
			}
			if pathSecret != "" || a.isToken(sent.secret) {
				return sent, refuse(outcome.ConflictingCredentials, sent.source+" and "+name+" hold different credentials")
			}
			sent = next
		}
	}
	if sent.secret == "" {
		return sent, explainAbsence(r)
	}
	return sent, nil
}

// RFC 6750's syntax, at the least length of a credential.
var tokenSyntax = regexp.MustCompile(`^[\w.~+/-]{20,}=*$`)

// isToken counts a wrong token too, so that one request cannot try hundreds of them.
func (a *Authenticator) isToken(value string) bool {
	if value == "" {
		return false
	}
	if a.lookUp(callers.Hash(value)) != nil {
		return true
	}
	isProxyJWT := a.verifier == nil && strings.HasPrefix(value, "eyJ") // without OAuth, no JWT is for the bridge
	return !isProxyJWT && tokenSyntax.MatchString(value)
}

// withoutScheme strips Bearer however often it is there: some vendors' forms add it
// to whatever is pasted, and others add nothing.
func withoutScheme(value string) string {
	for {
		value = strings.Trim(value, " \t")
		end := strings.IndexAny(value, " \t")
		if end < 0 {
			end = len(value)
		}
		if !strings.EqualFold(strings.TrimSuffix(value[:end], ":"), "Bearer") {
			return value
		}
		value = value[end:]
	}
}

var credentialWord = regexp.MustCompile(`(?i)token|key|auth|secret|bearer`)

// isCredentialName reports whether people send a token under this name by mistake.
// Such a name is shorter than any credential, so logging it cannot show one.
func isCredentialName(name string) bool { return len(name) < 20 && credentialWord.MatchString(name) }

// explainAbsence describes a request with no credential by what it has instead.
func explainAbsence(r *http.Request) *outcome.Refusal {
	for name := range r.URL.Query() {
		if isCredentialName(name) {
			return refuse(outcome.TokenInQuery, "the query seems to hold a token, and no header does")
		}
	}
	const detail = "no token in Authorization or X-Api-Key"
	for name, values := range r.Header {
		if isCredentialName(name) && withoutScheme(values[0]) != "" {
			return refuse(outcome.MissingToken, detail+"; "+name+" is not read")
		}
	}
	return refuse(outcome.MissingToken, detail)
}
