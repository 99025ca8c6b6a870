package sseauth

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"aipibridge/internal/redact"
	"aipibridge/internal/sseauth/callers"
)

// Redact replaces each word of text that holds a credential. Its result must not
// go to a client: that would tell a guesser which part of a guess was right.
func (a *Authenticator) Redact(text string) string {
	if !a.HoldsCredential(text) {
		return text
	}
	return redact.Words(text, a.HoldsCredential)
}

var jwtStart = regexp.MustCompile(`eyj[\w-]{8,}\.`)

// HoldsCredential reports whether text holds a credential that the bridge accepts,
// or anything in the form of a generated secret or a JWT. Case is ignored where
// it can be, since HTTP changes the case of header names.
func (a *Authenticator) HoldsCredential(text string) bool {
	lower := strings.ToLower(text)
	if callers.HoldsSecret(lower) || jwtStart.MatchString(lower) {
		return true
	}
	for i := 0; a.singleParts != nil && i+partLength <= len(lower); i++ {
		if a.singleParts[lower[i:i+partLength]] {
			return true
		}
	}
	// Of any other token only the hash is known, so its ends have to be guessed.
	const around = " \t\"'=,;:()[]"
	for _, separators := range [...]string{" \t", around, around + "./", around + "./-"} {
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			if len(field) >= partLength && a.accepts(field) {
				return true
			}
		}
	}
	return false
}

func (a *Authenticator) accepts(secret string) bool {
	return a.named(callers.Hash(secret)) != nil || a.verifier != nil && a.verifier.Knows(secret)
}

// This much of the single token counts as the token, which catches a copy that is
// cut short or mistyped.
const partLength = 12

// partsOf returns every part of a token, as it is and as URLs and logs escape it.
func partsOf(token string) map[string]bool {
	parts := map[string]bool{}
	for _, spelling := range []string{token, url.QueryEscape(token), url.PathEscape(token), strconv.Quote(token)} {
		spelling = strings.ToLower(spelling)
		for i := 0; i+partLength <= len(spelling); i++ {
			parts[spelling[i:i+partLength]] = true
		}
	}
	return parts
}
