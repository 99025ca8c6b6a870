package tools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// arguments are a call's arguments, checked and in one spelling.
type arguments struct {
	params   []*param
	values   [][]string // for each param, as convert returns them
	ignored  []string   // the unknown names
	filtered bool       // a filter was given
}

func (a *arguments) list(p *param) []string { return a.values[slices.Index(a.params, p)] }

// text returns "" for an argument that is absent.
func (a *arguments) text(p *param) string { return strings.Join(a.list(p), "") }

func (a *arguments) number(p *param) int {
	n, _ := strconv.Atoi(a.text(p)) // 0 if it is absent
	return cmp.Or(n, p.fallback)
}

func invalid(format string, values ...any) *outcome.Failure {
	return outcome.Fail(outcome.InvalidArguments, fmt.Sprintf(format, values...))
}

// read keeps the declared arguments. The others go no further: Bot Army would believe a tenant_id.
func (a *arguments) read(params []*param, object jsontext.Value) *outcome.Failure {
	a.params = params
	a.values = make([][]string, len(params))
	if len(object) > 0 {
		if err := json.Unmarshal(object, a); err != nil {
			failed, _ := errors.AsType[*outcome.Failure](err)
			return cmp.Or(failed, invalid("the arguments must be a JSON object"))
		}
	}
	for i, p := range params {
		// A search with a filter needs no query.
		if p.required && a.values[i] == nil && !a.filtered {
			return invalid("%s is required, as %s", p.name, p.accepts())
		}
	}
	return nil
}

// UnmarshalJSONFrom reads the members of an object in their order, and is twice as fast as a map.
func (a *arguments) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	_, _ = d.ReadToken() // an error comes again with the next token
	for d.PeekKind() == '"' {
		token, _ := d.ReadToken()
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
	values, ok := p.convert(raw)
	switch {
	case !ok:
		return invalid("%s must be %s", p.name, p.accepts())
	case values == nil:
		return nil
	case a.values[i] != nil:
		return invalid("give %s or %s, not both", p.name, p.alias)
	case strings.ContainsRune(strings.Join(values, ""), 0):
		return invalid("%s must not hold a NUL character", p.name)
	}
	a.values[i] = values
	a.filtered = a.filtered || p.isFilter
	return nil
}
