package tools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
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

func invalid(format string, values ...any) *outcome.Failure {
	return outcome.Fail(outcome.InvalidArguments, fmt.Sprintf(format, values...))
}

func (a *arguments) read(params []*param, object jsontext.Value) *outcome.Failure {
	a.params, a.values = params, make([]value, len(params))
	if len(object) > 0 {
		if err := json.Unmarshal(object, a); err != nil {
			failed, _ := errors.AsType[*outcome.Failure](err)
			return cmp.Or(failed, invalid("the arguments must be a JSON object"))
		}
	}
	for i, p := range params {
		switch v := &a.values[i]; {
		case v.given && !p.allows(v):
			return invalid("%s must be %s", p.name, p.accepts())
		case holdsNUL(v.text) || slices.ContainsFunc(v.list, holdsNUL):
			return invalid("%s must not hold a NUL character", p.name)
		case !v.given && p.required && (!p.orFilter || !a.filtered()):
			return invalid("%s is required, as %s", p.name, p.accepts())
		case !v.given:
			v.number = p.fallback
		}
	}
	return nil
}

func (a *arguments) filtered() bool {
	return slices.ContainsFunc(a.params, func(p *param) bool { return p.isFilter && a.of(p).given })
}

func holdsNUL(text string) bool { return strings.ContainsRune(text, 0) }

const mostIgnoredNames = 5

// UnmarshalJSONFrom keeps the declared arguments. The others go no further:
// Bot Army would believe a tenant_id.
func (a *arguments) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if token, _ := d.ReadToken(); token.Kind() != '{' {
		return errors.New("not an object")
	}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		name := token.String()
		raw, err := d.ReadValue()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(a.params, func(p *param) bool { return p.name == name || p.alias == name && name != "" })
		if i < 0 {
			if raw.Kind() != 'n' && len(a.ignored) <= mostIgnoredNames {
				a.ignored = append(a.ignored, name)
			}
		} else if v := a.params[i].convert(raw); v.given && a.values[i].given {
			return invalid("give %s or %s, not both", a.params[i].name, a.params[i].alias)
		} else if v.given {
			a.values[i] = v
		}
	}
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

const briefIgnoredNote = "Unknown arguments were ignored."

// ignoredNote keeps anyone from believing that such an argument was stored or applied.
func (a *arguments) ignoredNote() []string {
	if a.ignored == nil {
		return nil
	}
	names := make([]string, len(a.ignored))
	for i, name := range a.ignored {
		names[i] = cut(oneLine(name), 32)
	}
	if len(names) > mostIgnoredNames {
		names[mostIgnoredNames] = "and more"
	}
	return []string{"These arguments are unknown and were ignored: " + strings.Join(names, ", ") + "."}
}
