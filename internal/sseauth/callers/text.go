package callers

import (
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// What a page, a chat or a word processor leaves in text that was copied from it.
	codeFence = regexp.MustCompile("(?m)^[ \t]*(```+|~~~+)[ \t]*\\w*[ \t]*$")
	oddSpace  = regexp.MustCompile(`[^ \P{Zs}]`)
	invisible = strings.NewReplacer("\u200b", "", "\u200e", "", "\u200f", "", "\u2060", "", "\ufeff", "")

	// The YAML library doubles the line breaks of comments that end in CRLF.
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// normalize returns text as UTF-8 with LF and plain spaces. Each line keeps its number.
func normalize(text []byte) []byte {
	text, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text) // bad bytes become U+FFFD
	text = []byte(lineEnds.Replace(invisible.Replace(string(text))))
	return codeFence.ReplaceAll(oddSpace.ReplaceAll(text, []byte(" ")), nil)
}
