package tools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// arguments are a call's arguments, checked and in one spelling.
type arguments struct {
	params   []*param
	values   []value  // one for each param
	ignored  []string // the unknown names
	filtered bool     // a filter was given
}

type value struct {
	given  bool
	text   string
	number int
	list   []string
}

func (a *arguments) of(p *param) value {
	if v := a.values[slices.Index(a.params, p)]; v.given {
		return v
	}
	return value{number: p.fallback}
}

func invalid(format string, values ...any) *outcome.Failure {
	return outcome.Fail(outcome.InvalidArguments, fmt.Sprintf(format, values...))
}

// read keeps the declared arguments. The others go no further: Bot Army would believe a tenant_id.
func (a *arguments) read(params []*param, object jsontext.Value) *outcome.Failure {
	a.params = params
	a.values = make([]value, len(params))
	if len(object) > 0 {
		if err := json.Unmarshal(object, a); err != nil {
			failed, _ := errors.AsType[*outcome.Failure](err)
			return cmp.Or(failed, invalid("the arguments must be a JSON object"))
		}
	}
	for i, p := range params {
		excused := p.orFilter && a.filtered
		if p.required && !excused && !a.values[i].given {
			return invalid("%s is required, as %s", p.name, p.accepts())
		}
	}
	return nil
}

// UnmarshalJSONFrom reads the members of an object in their order.
func (a *arguments) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if open, _ := d.ReadToken(); open.Kind() != '{' {
		return errors.New("not an object")
	}
	for d.PeekKind() == '"' {
		token, _ := d.ReadToken() // an error comes again with the value
		name := token.String()
		raw, err := d.ReadValue()
		if err != nil {
			return err
		}
		if failed := a.set(name, raw); failed != nil {
			return failed
		}
	}
	_, err := d.ReadToken()
	return err
}

func (a *arguments) set(name string, raw jsontext.Value) *outcome.Failure {
	i := slices.IndexFunc(a.params, func(p *param) bool { return name == p.name || name == cmp.Or(p.alias, p.name) })
	if i < 0 {
		if raw.Kind() != 'n' {
			a.ignored = append(a.ignored, name)
		}
		return nil
	}
	p := a.params[i]
	switch v, ok := p.convert(raw); {
	case !ok:
		return invalid("%s must be %s", p.name, p.accepts())
	case !v.given:
	case a.values[i].given:
		return invalid("give %s or %s, not both", p.name, p.alias)
	case strings.ContainsRune(v.text+strings.Join(v.list, ""), 0):
		return invalid("%s must not hold a NUL character", p.name)
	default:
		a.values[i] = v
		a.filtered = a.filtered || p.isFilter
	}
	return nil
}

const briefIgnoredNote = "Unknown arguments were ignored."

// ignoredNote keeps anyone from believing that such an argument was stored or applied.
func (a *arguments) ignoredNote() []string {
	if a.ignored == nil {
		return nil
	}
	names := cut(oneLine(strings.Join(a.ignored, ", ")), 100)
	return []string{"These arguments are unknown and were ignored: " + names + "."}
}
