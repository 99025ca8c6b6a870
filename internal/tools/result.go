package tools

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// A Result is what a caller is told. It is built from named fields, never from
// the responder's bytes.
type Result struct {
	Text    string
	Data    any // for structuredContent: a struct, an Appender or nil
	IsError bool

	warnings []string // fit adds them to both
}

// An Appender is data that is large enough to be worth encoding itself.
type Appender interface{ AppendJSON(to []byte) []byte }

// An answer is a result that can be made smaller: by showing fewer items, and
// when one is left, by cutting each of its texts to a width in bytes.
type answer struct {
	items, width int
	render       func(items, width int) Result
}

// warn adds a sentence to the text and to structuredContent, since some hosts show
// the model only one of them.
func (c *call) warn(format string, values ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, values...))
}

// readableWidth is as short as texts get while anything else can give way.
const readableWidth = 64

// fit encodes as much of the answer as the room allows. After a failure, the answer
// is what follows the failure's text, if anything does.
func (c *call) fit(a answer, failed *outcome.Failure) {
	ignored := c.args.ignoredNote()
	textOnly := c.Grant.TextOnly || failed != nil
	for {
		var result Result
		if a.render != nil {
			result = a.render(a.items, a.width)
		}
		if failed != nil {
			result.Text = failed.Error() + result.Text
			result.IsError = true
		}
		if warnings := slices.Concat(result.warnings, c.warnings, ignored); len(warnings) > 0 {
			result.Text += "\n" + strings.Join(warnings, "\n")
			result.Data = withWarnings{result.Data, warnings}
		}
		if textOnly {
			result.Data = nil
		}
		c.reply.Response = c.Encode(result)
		size := len(c.reply.Response)
		switch {
		case size <= c.room:
			return
		case a.items > 1:
			a.items = max(1, a.items*c.room/size)
		case a.width > readableWidth:
			a.width = max(readableWidth, min(a.width*c.room/size, a.width*15/16))
		case ignored != nil && ignored[0] != briefIgnoredNote:
			ignored[0] = briefIgnoredNote
		case !textOnly:
			textOnly = true
		case a.width > 0:
			a.width /= 2
		default:
			return
		}
	}
}

type withWarnings struct {
	data     any
	warnings []string
}

func (w withWarnings) AppendJSON(to []byte) []byte {
	return addMembers(AppendJSON(to, w.data), map[string][]string{"warnings": w.warnings})
}

// addMembers adds those of an object to the encoded one that ends to, which has some already.
func addMembers(to []byte, object any) []byte {
	encoded := encode(object)
	if string(encoded) == "{}" {
		return to
	}
	to[len(to)-1] = ','
	return append(to, encoded[1:]...)
}

// encode is for the bridge's own plain structs, which cannot fail.
func encode(value any) []byte {
	encoded, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return encoded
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
	for _, r := range text {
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

// AppendJSON encodes a Result's Data.
func AppendJSON(to []byte, data any) []byte {
	if appender, ok := data.(Appender); ok {
		return appender.AppendJSON(to)
	}
	return append(to, encode(data)...)
}
