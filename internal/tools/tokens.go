package tools

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

var errWrongType = errors.New("a value has the wrong type")

// enter reads the start of an object or an array, or a null in its place.
func enter(d *jsontext.Decoder, kind jsontext.Kind) (present bool, err error) {
	token, err := d.ReadToken()
	if err == nil && token.Kind() != kind && token.Kind() != 'n' {
		err = errWrongType
	}
	return token.Kind() == kind, err
}

func leave(d *jsontext.Decoder) error {
	_, err := d.ReadToken()
	return err
}

func readText(d *jsontext.Decoder) (string, error) {
	switch token, err := d.ReadToken(); {
	case token.Kind() == '"':
		return token.String(), nil
	case token.Kind() == 'n', err != nil:
		return "", err
	}
	return "", errWrongType
}

func readTexts(d *jsontext.Decoder) ([]string, error) {
	if present, err := enter(d, '['); !present {
		return nil, err
	}
	texts := make([]string, 0, 2)
	for d.PeekKind() != ']' {
		text, err := readText(d)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, leave(d)
}
