package mcp

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/tools"
)

// A wire holds one outgoing message. Each method replaces what it held.
type wire struct{ bytes.Buffer }

var spareWires = sync.Pool{New: func() any { return new(wire) }}

func (w *wire) open(id jsontext.Value, member string) {
	w.Reset()
	w.WriteString(`{"jsonrpc":"2.0",`)
	if id != nil {
		w.WriteString(`"id":`)
		w.Write(id)
		w.WriteByte(',')
	}
	w.WriteString(member)
}

// result wraps members, which are encoded already and have no braces.
func (w *wire) result(id jsontext.Value, members, closing string) {
	w.open(id, `"result":{`)
	w.WriteString(members)
	w.close(closing)
}

func (w *wire) toolResult(id jsontext.Value, r tools.Result, closing string) {
	w.open(id, `"result":{"content":[{"type":"text","text":`)
	text, _ := jsontext.AppendQuote(w.AvailableBuffer(), r.Text) // invalid UTF-8 is replaced
	w.Write(text)
	w.WriteString(`}]`)
	if r.IsError {
		w.WriteString(`,"isError":true`)
	}
	if r.Data != nil {
		w.WriteString(`,"structuredContent":`)
		w.value(r.Data)
	}
	w.close(closing)
}

func (w *wire) refusal(id jsontext.Value, r *Refusal) {
	w.open(id, `"error":`)
	w.value(r)
	w.close("}")
}

func (w *wire) progress(token jsontext.Value, step int) {
	w.open(nil, `"method":"notifications/progress","params":{"progressToken":`)
	w.Write(token)
	w.WriteString(`,"progress":` + strconv.Itoa(step))
	w.close(`,"message":"Bot Army is working on it"}}`)
}

func (w *wire) value(v any) {
	if appender, ok := v.(tools.Appender); ok {
		w.Write(appender.AppendJSON(w.AvailableBuffer()))
	} else if err := json.MarshalWrite(&w.Buffer, v, lenientText); err != nil {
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

func (w *wire) close(closing string) {
	w.WriteString(closing)
	for _, lineBreak := range lineBreaks {
		if bytes.Contains(w.Bytes(), lineBreak.raw) {
			w.Buffer = *bytes.NewBuffer(bytes.ReplaceAll(w.Bytes(), lineBreak.raw, lineBreak.escaped))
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
