package tools

import (
	"slices"
	"strings"
)

const (
	shortIDLength = 8
	uuidPattern   = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
)

// An idShortener knows the ids that a call has seen, in order.
type idShortener []string

func newIDShortener(ids []string) idShortener {
	slices.Sort(ids)
	return ids
}

// short returns an id's first eight characters, and more if another starts alike.
func (ids idShortener) short(id string) string {
	length := shortIDLength
	at, _ := slices.BinarySearch(ids, id)
	for _, other := range ids[max(at-1, 0):min(at+2, len(ids))] {
		for other != id && length < len(id) && strings.HasPrefix(other, id[:length]) {
			length++
		}
	}
	if len(id) != len(uuidPattern) || idPrefix(id[:length]) == "" {
		return id
	}
	return id[:length]
}

// idPrefix returns text in lower case if it is a UUID or a short id, and otherwise "".
func idPrefix(text string) string {
	if len(text) < shortIDLength || len(text) > len(uuidPattern) {
		return ""
	}
	text = strings.ToLower(text)
	for i, c := range []byte(text) {
		if isHex := '0' <= c && c <= '9' || 'a' <= c && c <= 'f'; i >= len(uuidPattern) || isHex != (uuidPattern[i] == 'x') || !isHex && c != '-' {
			return ""
		}
	}
	return text
}
