package tools

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// text returns an argument that is no list, or "" if it is absent.
func (c *call) text(p *param) string { return strings.Join(c.args[p], "") }

func (c *call) number(p *param) int {
	n, _ := strconv.Atoi(c.text(p)) // 0 if it is absent
	return cmp.Or(n, p.fallback)
}

func invalid(format string, values ...any) *outcome.Failure {
	return outcome.Fail(outcome.InvalidArguments, fmt.Sprintf(format, values...))
}

// readArguments keeps the declared arguments. The others go no further: Bot Army would believe a tenant_id.
func (c *call) readArguments() *outcome.Failure {
	c.args = map[*param][]string{}
	d := jsontext.NewDecoder(bytes.NewBuffer(c.Arguments))
	_, _ = d.ReadToken() // the opening brace, if there are arguments
	for d.PeekKind() == '"' {
		token, _ := d.ReadToken() // an error comes again with the value
		name := token.String()
		raw, err := d.ReadValue()
		if err != nil {
			return invalid("the arguments must be a JSON object")
		}
		if failed := c.readArgument(name, raw); failed != nil {
			return failed
		}
	}
	for _, p := range c.Tool.params {
		// A search with a filter needs no query.
		if p.required && c.args[p] == nil && !c.filtered {
			return invalid("%s is required, as %s", p.name, p.accepts())
		}
	}
	return nil
}

func (c *call) readArgument(name string, raw jsontext.Value) *outcome.Failure {
	i := slices.IndexFunc(c.Tool.params, func(p *param) bool { return name == p.name || name == cmp.Or(p.alias, p.name) })
	if i < 0 {
		if raw.Kind() != 'n' {
			c.ignored = append(c.ignored, name)
		}
		return nil
	}
	p := c.Tool.params[i]
	values, ok := p.convert(raw)
	switch {
	case !ok:
		return invalid("%s must be %s", p.name, p.accepts())
	case values == nil:
		return nil
	case c.args[p] != nil:
		return invalid("give %s or %s, not both", p.name, p.alias)
	case strings.ContainsRune(strings.Join(values, ""), 0):
		return invalid("%s must not hold a NUL character", p.name)
	}
	c.args[p] = values
	c.filtered = c.filtered || p.isFilter
	return nil
}
