package mcp

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/tools"
)

// An encoder holds one outgoing message. Each method replaces what it held.
type encoder struct{ bytes.Buffer }

var spareEncoders = sync.Pool{New: func() any { return new(encoder) }}

func (e *encoder) open(id jsontext.Value, member string) {
	e.Reset()
	e.WriteString(`{"jsonrpc":"2.0",`)
	if id != nil {
		e.WriteString(`"id":`)
		e.Write(id)
		e.WriteByte(',')
	}
	e.WriteString(member)
}

// result wraps members, which are encoded already and have no braces.
func (e *encoder) result(id jsontext.Value, members, closing string) {
	e.open(id, `"result":{`)
	e.WriteString(members)
	e.close(closing)
}

func (e *encoder) toolResult(id jsontext.Value, r tools.Result, closing string) {
	e.open(id, `"result":{"content":[{"type":"text","text":`)
	text, _ := jsontext.AppendQuote(e.AvailableBuffer(), r.Text) // invalid UTF-8 is replaced
	e.Write(text)
	e.WriteString(`}]`)
	if r.IsError {
		e.WriteString(`,"isError":true`)
	}
	if r.Data != nil {
		e.WriteString(`,"structuredContent":`)
		e.value(r.Data)
	}
	e.close(closing)
}

func (e *encoder) progress(token jsontext.Value, step int) {
	e.open(nil, `"method":"notifications/progress","params":{"progressToken":`)
	e.Write(token)
	e.WriteString(`,"progress":` + strconv.Itoa(step))
	e.close(`,"message":"Bot Army is working on it"}}`)
}

func (e *encoder) value(v any) {
	if appender, ok := v.(tools.Appender); ok {
		e.Write(appender.AppendJSON(e.AvailableBuffer()))
	} else if err := json.MarshalWrite(&e.Buffer, v, lenientText); err != nil {
		panic(err) // only the bridge's own plain structs are encoded
	}
}

var lenientText = jsontext.AllowInvalidUTF8(true)

// JSON leaves these as they are, and some clients end a line at them. They can
// occur only inside a string, where the escape means the same.
var lineBreaks = [...]struct{ raw, escaped []byte }{
	{[]byte("\u0085"), []byte(`\u0085`)},
	{[]byte("\u2028"), []byte(`\u2028`)},
	{[]byte("\u2029"), []byte(`\u2029`)},
}

func (e *encoder) close(closing string) {
	e.WriteString(closing)
	for _, lineBreak := range lineBreaks {
		if bytes.Contains(e.Bytes(), lineBreak.raw) {
			e.Buffer = *bytes.NewBuffer(bytes.ReplaceAll(e.Bytes(), lineBreak.raw, lineBreak.escaped))
		}
	}
}

// members encodes a struct without its braces.
func members(object any) string {
	encoded, err := json.Marshal(object, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(encoded[1 : len(encoded)-1])
}
