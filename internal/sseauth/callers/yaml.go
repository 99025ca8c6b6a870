package callers

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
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
	text = normalize(text)
	first, second, err := decodeTwo(text)
	switch {
	case err == nil:
		return at(&second, errors.New("a second YAML document starts here: remove the ---"))
	case !errors.Is(err, io.EOF):
		return syntaxError(text, err)
	case first.IsZero():
		return errEmpty
	}
	*tree = first
	return expandAliases(tree, map[*yaml.Node]int{})
}

// decodeTwo fails with io.EOF if there are fewer than two documents.
func decodeTwo(text string) (first, second yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err = decoder.Decode(&first)
	if err == nil {
		err = decoder.Decode(&second)
	}
	return first, second, err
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

// The library's message starts with the line on which the enclosing block began, and may quote a secret.
var notForOwner = regexp.MustCompile(`^yaml: (line \d+: )?|'\S{20,}'`)

// syntaxError names the first line with which the text fails in the same way.
func syntaxError(text string, err error) error {
	lines := strings.SplitAfter(text, "\n")
	faulty := sort.Search(len(lines), func(last int) bool {
		_, _, partial := decodeTwo(strings.Join(lines[:last+1], ""))
		return fmt.Sprint(partial) == err.Error()
	})
	problem := notForOwner.ReplaceAllString(err.Error(), "")
	return LineError{faulty + 1, fmt.Errorf("this is not YAML, which is indented with spaces and has one after each colon (%s)", problem)}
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
