package callers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A LineError is a mistake on one line of the file.
type LineError struct {
	Line int
	Err  error
}

func (e LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// at gives err the line of a node, unless it has a closer one.
func at(node *yaml.Node, err error) error {
	if err == nil || errors.As(err, new(LineError)) {
		return err
	}
	return LineError{node.Line, err}
}

// An unknown key is a mistake, or a misspelt `expires` would leave a token that lasts for ever.
func unknownKey(key, known string) error {
	return fmt.Errorf("unknown key %s: at this indent the keys are %s", quote(key), known)
}

// eachField gives each key of a mapping in lower case, and refuses a repeated one.
func eachField(mapping *yaml.Node, read func(key string, value *yaml.Node) error) error {
	lines := map[string]int{}
	return eachPair(mapping, func(key, value *yaml.Node) error {
		name := strings.ToLower(key.Value)
		if first := lines[name]; first != 0 {
			return fmt.Errorf("%s is already on line %d", key.Value, first)
		}
		lines[name] = key.Line
		return read(name, value)
	})
}

// eachPair reads all of a mapping, and returns its first mistake.
func eachPair(mapping *yaml.Node, read func(key, value *yaml.Node) error) (first error) {
	if mapping.Kind != yaml.MappingNode && !isNull(mapping) {
		return at(mapping, errors.New("lines of the form `name: value` are expected here"))
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		first = cmp.Or(first, at(pair[0], read(pair[0], pair[1])))
	}
	return first
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// takeComments removes the comments from these nodes and all that they hold, and returns them.
func takeComments(nodes ...*yaml.Node) string {
	var comments []string
	for _, node := range nodes {
		comments = append(comments, node.HeadComment, node.LineComment, takeComments(node.Content...), node.FootComment)
		node.HeadComment = ""
		node.LineComment = ""
		node.FootComment = ""
	}
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}
