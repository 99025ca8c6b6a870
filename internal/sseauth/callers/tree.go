package callers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The file is read from the YAML tree, not into structs: only the tree knows
// the line of each value, and only it keeps comments through an edit.

type lineError struct {
	line    int
	message string
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

func errorAt(n *yaml.Node, format string, args ...any) error {
	return lineError{n.Line, redact(fmt.Sprintf(format, args...))}
}

// located gives err the line of n, unless it already has a closer one.
func located(n *yaml.Node, err error) error {
	if err == nil || errors.As(err, new(lineError)) {
		return err
	}
	return errorAt(n, "%v", err)
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// entry finds a key of a mapping, in any case, and its value.
func entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if strings.EqualFold(pair[0].Value, name) {
				return pair[0], resolve(pair[1])
			}
		}
	}
	return nil, nil
}

func has(mapping *yaml.Node, name string) bool {
	key, _ := entry(mapping, name)
	return key != nil
}

func eachEntry(mapping *yaml.Node, visit func(key, value *yaml.Node) error) error {
	mapping = resolve(mapping)
	if mapping.Kind != yaml.MappingNode && !isNull(mapping) {
		return errorAt(mapping, "lines of the form `name: value` are expected here")
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Kind != yaml.ScalarNode {
			return errorAt(pair[0], "a name is expected before the colon")
		}
		if err := visit(pair[0], resolve(pair[1])); err != nil {
			return located(pair[0], err)
		}
	}
	return nil
}

type field struct {
	name string
	read func(*yaml.Node) error
}

func into[T any](target *T, read func(*yaml.Node) (T, error)) func(*yaml.Node) error {
	return func(n *yaml.Node) (err error) {
		*target, err = read(n)
		return err
	}
}

// readFields refuses unknown and repeated keys: a misspelt `expires` must not
// leave a token that lasts for ever.
func readFields(mapping *yaml.Node, fields []field) error {
	lines := make([]int, len(fields))
	return eachEntry(mapping, func(key, value *yaml.Node) error {
		i := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, key.Value) })
		if i < 0 {
			var names []string
			for _, f := range fields {
				names = append(names, f.name)
			}
			return fmt.Errorf("unknown key %.40q: at this indent the keys are %s", key.Value, strings.Join(names, ", "))
		}
		if lines[i] != 0 {
			return fmt.Errorf("%s is already on line %d", key.Value, lines[i])
		}
		lines[i] = key.Line
		return fields[i].read(value)
	})
}
