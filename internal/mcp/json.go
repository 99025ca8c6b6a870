package mcp

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxNesting = 32

// An object is a JSON object that may also be absent or empty.
type object struct {
	into      any // points at the struct for its members
	wrongType bool
}

func (o *object) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() == '{' {
		return json.UnmarshalDecode(d, o.into)
	}
	value, err := d.ReadValue()
	o.wrongType = !isEmpty(unwrap(value))
	return err
}

// isEmpty holds for every way in which serialisers write "nothing". PHP and Lua, for
// example, cannot tell an empty object from an empty array.
func isEmpty(v jsontext.Value) bool {
	switch v.Kind() {
	case '"', '[', '{':
		return len(bytes.TrimSpace(v[1:len(v)-1])) == 0
	}
	return !present(v)
}

func present(v jsontext.Value) bool { return len(v) > 0 && v.Kind() != 'n' }

// stringOf returns a JSON string's text, and "" for any other value.
func stringOf(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, 32), v) // the decoder has checked it
	return string(text)
}

// unwrap returns the JSON inside a string, if it passes a body's checks, and otherwise v.
// Some clients pass on the text that a model or a form gave them.
func unwrap(v jsontext.Value) jsontext.Value {
	if v.Kind() != '"' {
		return v
	}
	inner := jsontext.Value(bytes.TrimSpace([]byte(stringOf(v))))
	if len(inner) == 0 {
		return nil
	}
	if nestsTooDeep(inner) || !inner.IsValid() {
		return v
	}
	return inner
}

func nestsTooDeep(text []byte) bool {
	// Most texts have too few brackets to need reading.
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= maxNesting {
		return false
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(text))
	for d.StackDepth() <= maxNesting {
		if _, err := d.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
