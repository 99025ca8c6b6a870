package tools

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const cutMark = "… [cut]"

// cut shortens text to width bytes, at a character, and says so, unless saying so
// would take more room than it saves.
func cut(text string, width int) string {
	if len(text) <= width+len(cutMark) {
		return text
	}
	for width > 0 && !utf8.RuneStart(text[width]) {
		width--
	}
	return text[:width] + cutMark
}

// oneLine keeps a field from posing as a further item of a list.
func oneLine(text string) string {
	for _, r := range text { // hardly any text has a break, and this is faster than Map
		if spaceForBreak(r) != r {
			return strings.Map(spaceForBreak, text)
		}
	}
	return text
}

func spaceForBreak(r rune) rune {
	if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
		return ' '
	}
	return r
}

// counted returns "1 task" or "2 tasks".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
