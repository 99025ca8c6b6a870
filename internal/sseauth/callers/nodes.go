package callers

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Changes to the YAML tree. None loses a comment: one whose value goes away
// moves above the key that held the value.

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// bare is a value that is written without quotes.
func bare(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func timestamp(t time.Time) *yaml.Node { return bare(t.UTC().Format(time.RFC3339)) }

func flowList(words []string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, word := range words {
		list.Content = append(list.Content, scalar(word))
	}
	return list
}

// put sets a key of a mapping. The old value is left as it is, for its aliases.
func put(mapping *yaml.Node, name string, value *yaml.Node) {
	key, _ := entry(mapping, name)
	if key == nil {
		mapping.Content = append(mapping.Content, scalar(name), value)
		return
	}
	i := slices.Index(mapping.Content, key) + 1
	if old := mapping.Content[i]; value.Kind == yaml.ScalarNode || value.Style == yaml.FlowStyle {
		value.LineComment, old.LineComment = old.LineComment, ""
	}
	takeComments(key, mapping.Content[i])
	mapping.Content[i] = value
}

// moveLast moves those of these keys that a mapping has to its end.
func moveLast(mapping *yaml.Node, names ...string) {
	for _, name := range names {
		if key, _ := entry(mapping, name); key != nil {
			i := slices.Index(mapping.Content, key)
			value := mapping.Content[i+1]
			mapping.Content = append(slices.Delete(mapping.Content, i, i+2), key, value)
		}
	}
}

// block returns the mapping or list under a key, to be added to.
func block(mapping *yaml.Node, name string, kind yaml.Kind) *yaml.Node {
	_, value := entry(mapping, name)
	if value == nil || len(value.Content) == 0 {
		value = &yaml.Node{Kind: kind}
		put(mapping, name, value)
	}
	return value
}

func removeItem(mapping *yaml.Node, name string, i int) {
	key, list := entry(mapping, name)
	takeComments(key, list.Content[i])
	list.Content = slices.Delete(list.Content, i, i+1)
}

func takeComments(key, from *yaml.Node) {
	lines := []string{key.HeadComment}
	walk(from, func(n *yaml.Node) {
		lines = append(lines, n.HeadComment, n.LineComment, n.FootComment)
		n.HeadComment, n.LineComment, n.FootComment = "", "", ""
	})
	key.HeadComment = strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// walk visits a node and then what it holds, without following aliases.
func walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walk(child, visit)
	}
}

// repair corrects what edits leave behind and the YAML library would write wrongly.
func repair(tree *yaml.Node) {
	anchored := map[*yaml.Node]bool{}
	walk(tree, func(parent *yaml.Node) {
		anchored[parent] = true
		if parent.Kind == yaml.AliasNode && !anchored[parent.Alias] { // its anchor was removed
			value := parent.Alias
			parent.Kind, parent.Tag, parent.Style = value.Kind, value.Tag, value.Style
			parent.Value, parent.Content, parent.Alias = value.Value, value.Content, nil
		}
		if parent.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(parent.Content, 2) {
			key, value := pair[0], pair[1]
			if value.Kind == yaml.SequenceNode && (len(value.Content) == 0 || value.Style == yaml.FlowStyle) {
				// A comment between the colon and a [ would be dropped.
				takeComments(key, &yaml.Node{LineComment: key.LineComment})
				key.LineComment = ""
			}
		}
	})
}
