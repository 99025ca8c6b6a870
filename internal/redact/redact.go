// Package redact takes what may be a secret out of text that is to be logged or
// shown. It works on whole words, since no credential holds a space.
package redact

import (
	"regexp"
	"strings"
	"unicode"
)

const mark = "[redacted]"

var word = regexp.MustCompile(`\S+`)

// Words replaces each word of text for which secret is true.
func Words(text string, secret func(word string) bool) string {
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if secret(w) {
			return mark
		}
		return w
	})
}

// Random replaces each word that looks generated. It is for names that a client
// chose, where a wrong or revoked token may have been pasted that the bridge has
// no other way to recognise.
func Random(text string) string { return Words(text, looksRandom) }

const (
	shortestToken = 20
	maxOddBytes   = 11
)

var (
	part = regexp.MustCompile(`[A-Za-z0-9]+`)
	// A word, words in camel case with at most one acronym, or a short number: mcp, ClaudeDesktop, n8n, v2, 8443.
	plainPart = regexp.MustCompile(`^([a-z]*([A-Z][a-z]{2,})*[A-Z]{0,3}([A-Z][a-z]{2,})*|[A-Z]+|[a-z]?\d{1,5}|n8n)$`)
	longRun   = regexp.MustCompile(`[a-z]{18}|[A-Z]{18}`)
	// These are random in part, and the operator needs them whole: an extension's origin, an
	// origin whose labels are too short to be tokens, and a version with its date and commit.
	wellKnown = regexp.MustCompile(`^(` + strings.Join([]string{
		`chrome-extension://[a-p]{32}`,
		`(moz|safari-web)-extension://[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`,
		`https?://([a-z0-9-]{1,19}\.)+[a-z]{2,12}(:\d{1,5})?`,
		`v?\d{1,4}(\.\d{1,4}){2}([-+.]([a-z]{1,10}|\d{1,14})){0,3}[-+.][0-9a-f]{7,12}(\+dirty)?`,
	}, "|") + `)$`)
)

// looksRandom counts the bytes that are neither in a plain word nor the punctuation of names and URLs.
func looksRandom(w string) bool {
	if len(w) < shortestToken || wellKnown.MatchString(w) {
		return false
	}
	odd := 0
	punctuation := part.ReplaceAllStringFunc(w, func(p string) string {
		if !plainPart.MatchString(p) || longRun.MatchString(p) && p != "modelcontextprotocol" {
			odd += len(p)
		}
		return ""
	})
	for _, r := range punctuation {
		if r <= unicode.MaxASCII && !strings.ContainsRune("-_.:/@", r) {
			odd += 2
		}
	}
	return odd > maxOddBytes
}
