package mcp

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// isEmpty holds for every way in which serialisers write "nothing". PHP and Lua, for
// example, cannot tell an empty object from an empty array.
func isEmpty(v jsontext.Value) bool {
	switch v.Kind() {
	case '"', '[', '{':
		v = bytes.TrimSpace(v)
		return len(bytes.TrimSpace(v[1:len(v)-1])) == 0
	}
	return !present(v)
}

var emptyIsAbsent = json.WithUnmarshalers(json.JoinUnmarshalers(orEmpty[params]('{'), orEmpty[meta]('{'), orEmpty[cursor]('"')))

// orEmpty reads a T from its proper kind of value, and leaves it zero for an empty one.
func orEmpty[T any](proper jsontext.Kind) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *T) error {
		if d.PeekKind() == proper {
			return errors.ErrUnsupported // which asks for the usual decoding
		}
		v, err := d.ReadValue()
		if err == nil && !isEmpty(unwrap(v)) {
			return errors.New("a value of the wrong kind")
		}
		return err
	})
}

// readArguments returns a call's arguments as an object, or nil.
func readArguments(v jsontext.Value) (jsontext.Value, *outcome.Refusal) {
	switch v = unwrap(v); {
	case v.Kind() == '{':
		return v, nil
	case isEmpty(v):
		return nil, nil
	}
	return nil, refuse(outcome.InvalidParams, "Send the arguments as a JSON object that names each member once and nests at most %d levels deep.", maxNesting)
}

// unwrap returns the JSON inside a string, if it passes a body's checks, and otherwise v.
// Some clients pass on the text that a model or a form gave them.
func unwrap(v jsontext.Value) jsontext.Value {
	if v.Kind() != '"' {
		return v
	}
	switch inner := jsontext.Value(bytes.TrimSpace([]byte(stringOf(v)))); {
	case len(inner) == 0:
		return nil
	case !nestsTooDeep(inner) && inner.IsValid():
		return inner
	}
	return v
}
