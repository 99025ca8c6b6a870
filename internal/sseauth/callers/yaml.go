package callers

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"aipibridge/internal/access"
)

// What a page, a chat or a word processor leaves in text that was copied from it.
var (
	invisible = regexp.MustCompile("[\u200b\u200e\u200f\u2060\ufeff]")
	oddSpace  = regexp.MustCompile(`[^ \P{Zs}]`)
	codeFence = regexp.MustCompile("(?m)^[ \t]*(```+|~~~+)[ \t]*\\w*[ \t]*$")
)

// normalize returns valid UTF-8 with plain spaces. Each line keeps its number.
func normalize(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	text = invisible.ReplaceAllString(text, "")
	text = oddSpace.ReplaceAllString(text, " ")
	return codeFence.ReplaceAllString(text, "")
}

var errEmpty = errors.New("the file is empty: add a caller with `aipi-bridge token new NAME`")

// decodeYAML reads the one document in text, and leaves no alias in its tree.
func decodeYAML(text string, tree *yaml.Node) error {
	decoder := yaml.NewDecoder(strings.NewReader(normalize(text)))
	err := decoder.Decode(tree)
	if errors.Is(err, io.EOF) {
		return errEmpty
	}
	var second yaml.Node
	if err == nil {
		err = decoder.Decode(&second)
	}
	if err == nil {
		return at(&second, errors.New("a second YAML document starts here: remove the ---"))
	}
	if !errors.Is(err, io.EOF) {
		return syntaxError(err)
	}
	return expandAliases(tree, map[*yaml.Node]int{})
}

// expandAliases puts a copy of its value in the place of each YAML alias, so that an
// edit of one caller cannot reach another. sizes holds those of the nodes that are done.
func expandAliases(node *yaml.Node, sizes map[*yaml.Node]int) error {
	size := 1 + len(node.Value)
	for _, child := range node.Content {
		if err := expandAliases(child, sizes); err != nil {
			return err
		}
		size += sizes[child]
	}
	if value := node.Alias; value != nil {
		size = sizes[value]
		*node = yaml.Node{
			Kind: value.Kind, Tag: value.Tag, Style: value.Style, Value: value.Value, Content: value.Content,
			Line: node.Line, LineComment: node.LineComment, FootComment: node.FootComment,
		}
	}
	if size == 0 || size > 2*access.MaxFileBytes {
		return at(node, errors.New("an alias here holds itself, or repeats too much"))
	}
	node.Anchor = ""
	sizes[node] = size
	return nil
}

// syntaxError takes the line from the library's message, which is its only form.
func syntaxError(err error) error {
	line := 1 // the one line that the library does not name
	_, _ = fmt.Sscanf(err.Error(), "yaml: line %d", &line)
	return LineError{line, fmt.Errorf("this is not YAML, which is indented with spaces and has one after each colon (%w)", err)}
}

func encodeYAML(tree *yaml.Node) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(tree), encoder.Close())
	if out.Len() > access.MaxFileBytes {
		return "", access.ErrTooLarge
	}
	return out.String(), err
}
