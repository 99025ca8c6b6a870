package tools

import (
	"regexp"
	"strings"
)

const (
	shortIDLength = 8
	uuidPattern   = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
)

var uuidStart = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]-]{0,27})?$`)

// shortID is how a text names a task. An id that is no UUID stays whole.
func shortID(id string) string {
	if len(id) != len(uuidPattern) {
		return id
	}
	return id[:shortIDLength]
}

// idPrefix returns text in lower case if it is a UUID or the start of one, and otherwise "".
func idPrefix(text string) string { return strings.ToLower(uuidStart.FindString(text)) }
