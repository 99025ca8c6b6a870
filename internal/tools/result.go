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
	Data    any // for structuredContent: a struct, an Appender or nil
	IsError bool
}

// An Appender is data that is large enough to be worth encoding itself.
type Appender interface{ AppendJSON(to []byte) []byte }

// An answer is a result that can be made smaller: by showing fewer items, and
// when one is left, by cutting each of its texts to a width in bytes.
type answer struct {
	items, width int
	render       func(items, width int) Result
}

func fixed(r Result) answer {
	return answer{render: func(int, int) Result { return r }}
}

// readableWidth is as short as texts get while anything else can give way.
const readableWidth = 64

// fit encodes as much of the answer as the room allows.
func (c *call) fit(a answer) {
	room, note, textOnly := c.room, c.args.ignoredNote(), false
	for {
		result := a.render(a.items, a.width)
		result.Text += note
		if textOnly {
			result.Data = nil
		}
		size := c.Output.Encode(result)
		switch {
		case size <= room:
			return
		case a.items > 1:
			a.items = max(1, a.items*room/size)
		case a.width > readableWidth:
			a.width = max(readableWidth, min(a.width*room/size, a.width*15/16))
		case note != "" && note != briefIgnoredNote:
			note = briefIgnoredNote
		case !textOnly:
			textOnly = true
		case a.width > 0:
			a.width /= 2
		default:
			return
		}
	}
}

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
	var line []byte
	copied := 0
	for i, r := range text {
		if r < ' ' || r > '~' && (r <= '\u009f' || r == '\u2028' || r == '\u2029') {
			line, copied = append(append(line, text[copied:i]...), ' '), i+utf8.RuneLen(r)
		}
	}
	if line == nil {
		return text
	}
	return string(line) + text[copied:]
}

func blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}
