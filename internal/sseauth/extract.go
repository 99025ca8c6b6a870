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
		for _, line := range r.Header[name] {
			for value := range strings.SplitSeq(line, ", ") { // as proxies join repeated headers
				next := sentCredential{withoutScheme(value), callers.Token, name}
				switch {
				case next.secret == "" || next.secret == sent.secret: // both are the sender's, so timing tells it nothing
				case sent.secret == "":
					sent = next
				case !a.isToken(next.secret):
				case pathSecret != "" || a.isToken(sent.secret):
					return sent, refuse(outcome.ConflictingCredentials, sent.source+" and "+name+" hold different credentials")
				default:
					sent = next
				}
			}
		}
	}
	if sent.secret == "" {
		return sent, explainAbsence(r)
	}
	return sent, nil
}

// RFC 6750's syntax, at the least length of a credential.
var tokenSyntax = regexp.MustCompile(`^[\w.~+/-]{20,}=*$`)

func (a *Authenticator) isToken(value string) bool {
	if a.lookUp(callers.Hash(value)) != nil {
		return true
	}
	proxysJWT := a.verifier == nil && strings.HasPrefix(value, "eyJ")
	return !proxysJWT && tokenSyntax.MatchString(value)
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

// credentialName matches the names under which people send a token by mistake. They
// are shorter than any credential, so logging one cannot show a token.
var credentialName = regexp.MustCompile(`(?i)^.{0,9}(token|key|auth|secret|bearer).{0,4}$|^authori[sz]ation$`)

// explainAbsence describes a request with no credential by what it has instead.
func explainAbsence(r *http.Request) *outcome.Refusal {
	for name := range r.URL.Query() {
		if credentialName.MatchString(name) {
			return refuse(outcome.TokenInQuery, "the query seems to hold a token, and no header does")
		}
	}
	const detail = "no token in Authorization or X-Api-Key"
	for name, values := range r.Header {
		if credentialName.MatchString(name) && withoutScheme(values[0]) != "" {
			return refuse(outcome.MissingToken, detail+"; "+name+" is not read")
		}
	}
	return refuse(outcome.MissingToken, detail)
}
