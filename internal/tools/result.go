package tools

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// A Result is what a caller is told. It is built from named fields, never from
// the responder's bytes.
type Result struct {
	Text    string
	Data    any // for structuredContent: a struct or nil
	IsError bool

	warnings []string // they go into both, since some hosts show the model only one
}

// AppendData appends structuredContent.
func (r Result) AppendData(to []byte) []byte {
	if page, ok := r.Data.(*taskPage); ok {
		to = page.appendJSON(to)
	} else {
		to = append(to, encode(r.Data)...)
	}
	if r.warnings == nil {
		return to
	}
	return addMembers(to, map[string][]string{"warnings": r.warnings})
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

// An answer is a result that can be made smaller: by showing fewer items, and by
// cutting each text to a width in bytes. Neither grows from one render to the next.
type answer struct {
	items  int
	render func(items, width int) Result
}

func (c *call) warn(format string, values ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, values...))
}

// fit encodes as much of the answer as the room allows. It gives up all items but one,
// then the ends of long texts, then structuredContent, and then the rest of those texts.
func (c *call) fit(a answer, failed *outcome.Failure) {
	const readableWidth = 64
	width := c.room
	textOnly := c.Grant.TextOnly || failed != nil
	for {
		result := c.render(a, width, failed)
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
		case width <= readableWidth && !textOnly:
			textOnly = true
		case width > 0:
			width = min(width*c.room/size, width*15/16)
		default:
			return
		}
	}
}

// render puts a failure's text ahead of the answer, which may be empty, and the warnings after it.
func (c *call) render(a answer, width int, failed *outcome.Failure) (result Result) {
	if a.render != nil {
		result = a.render(a.items, width)
	}
	if failed != nil {
		result.Text = failed.Error() + result.Text
		result.IsError = true
	}
	result.warnings = append(result.warnings, c.warnings...)
	if c.ignored != nil { // nobody must believe that they were stored or applied
		names := cut(strings.Join(c.ignored, ", "), min(width, 100))
		result.warnings = append(result.warnings, "Unknown arguments were ignored: "+oneLine(names)+".")
	}
	for _, warning := range result.warnings {
		result.Text += "\n" + warning
	}
	return result
}
