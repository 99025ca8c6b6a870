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
		if err == nil && !isEmpty(v) {
			return errors.New("a value of the wrong kind")
		}
		return err
	})
}

// readArguments returns a call's arguments as an object, or nil. Some clients pass on
// the string in which a model wrote them, which is decoded once and checked like a body.
func readArguments(v jsontext.Value) (jsontext.Value, *outcome.Refusal) {
	if v.Kind() == '"' && !isEmpty(v) {
		v = bytes.TrimSpace([]byte(stringOf(v)))
		if len(v) > 0 && (nestsTooDeep(v) || !v.IsValid()) {
			return nil, refuse(outcome.InvalidParams, "Send the arguments as a JSON object that names each member once and nests at most %d levels deep.", maxNesting)
		}
	}
	switch {
	case v.Kind() == '{':
		return v, nil
	case len(v) == 0 || isEmpty(v):
		return nil, nil
	}
	return nil, refuse(outcome.InvalidParams, "Send the arguments as a JSON object.")
}
