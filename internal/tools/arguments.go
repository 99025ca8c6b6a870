package tools

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// arguments are a call's arguments, checked and in one spelling.
type arguments struct {
	params  []*param
	values  []value
	ignored []string // the first few unknown names
}

type value struct {
	given  bool
	text   string
	number int
	list   []string
}

func (a *arguments) of(p *param) value { return a.values[slices.Index(a.params, p)] }

func (a *arguments) read(params []*param, object jsontext.Value) *failure {
	a.params, a.values = params, make([]value, len(params))
	if len(object) > 0 {
		if err := json.Unmarshal(object, a); err != nil {
			return invalid("the arguments must be a JSON object")
		}
	}
	for i, p := range params {
		switch v := &a.values[i]; {
		case v.given && !p.allows(v):
			return invalid("%s must be %s", p.name, p.accepts())
		case strings.ContainsRune(v.text, 0) || slices.ContainsFunc(v.list, holdsNUL):
			return invalid("%s must not hold a NUL character", p.name)
		case !v.given && p.required:
			return invalid("%s is required, as %s", p.name, p.accepts())
		case !v.given:
			v.number = p.fallback
		}
	}
	return nil
}

func holdsNUL(text string) bool { return strings.ContainsRune(text, 0) }

const mostIgnoredNames = 5

// UnmarshalJSONFrom keeps the declared arguments. The others go no further:
// Bot Army would believe a tenant_id.
func (a *arguments) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if present, err := enter(d, '{'); !present {
		return err
	}
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		raw, err := d.ReadValue()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(a.params, func(p *param) bool { return p.name == name }); i >= 0 {
			a.values[i] = a.params[i].convert(raw)
		} else if raw.Kind() != 'n' && len(a.ignored) <= mostIgnoredNames {
			a.ignored = append(a.ignored, name)
		}
	}
	return leave(d)
}

// unreadable is a value that no param allows.
var unreadable = value{given: true, number: -1}

// convert takes a value as models send it, where nothing is lost by that.
func (p *param) convert(raw jsontext.Value) value {
	if p.kind == phrases && raw.Kind() == '[' {
		return convertList(raw)
	}
	text, isText := textOf(raw)
	trimmed := strings.TrimSpace(text)
	switch {
	case !isText:
		return unreadable
	case blank(text) && !holdsNUL(text):
		return value{}
	case p.kind == verbatim:
		return value{given: true, text: text}
	case p.kind == number:
		n, err := strconv.ParseFloat(trimmed, 64)
		if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
			return unreadable
		}
		return value{given: true, number: int(n)}
	case p.kind == phrases && trimmed[0] == '[' && jsontext.Value(trimmed).IsValid():
		return convertList(jsontext.Value(trimmed))
	case p.kind == phrases:
		return value{given: true, list: []string{trimmed}}
	case p.choices != nil:
		return value{given: true, text: asChoice.Replace(strings.ToLower(trimmed))}
	}
	return value{given: true, text: trimmed}
}

var asChoice = strings.NewReplacer(" ", "_", "-", "_")

func convertList(raw jsontext.Value) value {
	var items []jsontext.Value
	if json.Unmarshal(raw, &items) != nil || len(items) > maxPhrases {
		return unreadable
	}
	var list []string
	for _, item := range items {
		text, isText := textOf(item)
		if !isText {
			return unreadable
		}
		if text = strings.TrimSpace(text); text != "" && !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return value{given: list != nil, list: list}
}

// textOf reads a string, a number as it was spelled, or null as nothing.
func textOf(raw jsontext.Value) (text string, isText bool) {
	switch raw.Kind() {
	case 'n':
		return "", true
	case '0':
		return string(raw), true
	}
	unquoted, err := jsontext.AppendUnquote(nil, raw)
	return string(unquoted), err == nil
}

func (p *param) allows(v *value) bool {
	tooLong := func(text string) bool { return p.most > 0 && utf8.RuneCountInString(text) > p.most }
	switch {
	case p.kind == number:
		return v.number >= p.least && v.number <= p.most
	case p.kind == phrases:
		return v.list != nil && !slices.ContainsFunc(v.list, tooLong)
	case p.choices != nil:
		return slices.Contains(p.choices, v.text)
	}
	return v.text != "" && !tooLong(v.text)
}

const briefIgnoredNote = "\nUnknown arguments were ignored."

// ignoredNote keeps anyone from believing that a due date was stored.
func (a *arguments) ignoredNote() string {
	if a.ignored == nil {
		return ""
	}
	names := make([]string, len(a.ignored))
	for i, name := range a.ignored {
		names[i] = cut(oneLine(name), 32)
	}
	if len(names) > mostIgnoredNames {
		names[mostIgnoredNames] = "and more"
	}
	return fmt.Sprintf("\nThese arguments are unknown and were ignored: %s.", strings.Join(names, ", "))
}
