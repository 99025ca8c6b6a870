package tools

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/due"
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
	date   due.Date
}

func (a *arguments) of(p *param) value { return a.values[slices.Index(a.params, p)] }

func invalid(format string, values ...any) *outcome.Failure {
	return outcome.Fail(outcome.InvalidArguments, fmt.Sprintf(format, values...))
}

func (a *arguments) read(params []*param, object jsontext.Value) *outcome.Failure {
	a.params, a.values = params, make([]value, len(params))
	if len(object) > 0 {
		if err := json.Unmarshal(object, a); err != nil {
			return invalid("the arguments must be a JSON object")
		}
	}
	for i, p := range params {
		var err error
		switch v := &a.values[i]; {
		case v.given && !p.allows(v):
			return invalid("%s must be %s", p.name, p.accepts())
		case holdsNUL(v.text) || slices.ContainsFunc(v.list, holdsNUL):
			return invalid("%s must not hold a NUL character", p.name)
		case !v.given && p.required:
			return invalid("%s is required, as %s", p.name, p.accepts())
		case !v.given:
			v.number = p.fallback
		case p.kind == day:
			v.date, err = due.Parse(v.text, time.Now())
		case p.kind == lastDay:
			v.date, err = due.ParseBy(v.text, time.Now())
		}
		if err != nil {
			return invalid("%s %v", p.name, err)
		}
	}
	return nil
}

func holdsNUL(text string) bool { return strings.ContainsRune(text, 0) }

const mostIgnoredNames = 5

// UnmarshalJSONFrom keeps the declared arguments. The others go no further:
// Bot Army would believe a tenant_id.
func (a *arguments) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
		return fmt.Errorf("no object: %w", err)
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
		if i := slices.IndexFunc(a.params, func(p *param) bool { return p.name == name }); i >= 0 {
			a.values[i] = a.params[i].convert(raw)
		} else if raw.Kind() != 'n' && len(a.ignored) <= mostIgnoredNames {
			a.ignored = append(a.ignored, name)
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
