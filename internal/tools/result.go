package tools

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Result is what a caller is told. It is built from named fields, never from
// the responder's bytes.
type Result struct {
	Text    string
	Data    any // a struct for structuredContent, or nil
	IsError bool
}

// An answer is a result that can be made smaller: by showing fewer items, and
// when one is left, by cutting each of its texts to a width in bytes.
type answer struct {
	items, width int
	render       func(items, width int) Result
}

func fixed(r Result) answer {
	return answer{render: func(int, int) Result { return r }}
}

// fit encodes as much of the answer as the room allows.
func (c *call) fit(a answer, room int) {
	note := c.args.ignoredNote()
	for {
		result := a.render(a.items, a.width)
		result.Text += note
		size := c.Output.Encode(result)
		switch {
		case size <= room:
			return
		case a.items > 1:
			a.items = max(1, a.items*room/size)
		case a.width > 0:
			a.width = min(a.width*room/size, a.width*15/16)
		case note != "" && note != briefIgnoredNote:
			note = briefIgnoredNote
		default:
			return
		}
	}
}

const cutMark = "… [cut]"

// cut shortens text to at most width bytes, at a character, and says so.
func cut(text string, width int) string {
	if len(text) <= width {
		return text
	}
	for width > 0 && !utf8.RuneStart(text[width]) {
		width--
	}
	return text[:width] + cutMark
}

// oneLine keeps a field from posing as a further item of a list.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' && (unicode.IsControl(r) || r == '\u2028' || r == '\u2029') {
			return ' '
		}
		return r
	}, text)
}

func blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}
