package words

import (
	"cmp"
	"slices"
	"strings"
)

// Tag returns the key by which labels and contexts are compared. Case, accents,
// punctuation, spacing, a plural, a leading article and a final "list" do not matter.
func Tag(label string) string {
	reading, _, _ := strings.Cut(newFolder().fold(label), "\n")
	words := strings.Fields(reading)
	if len(words) > 1 && strings.TrimSuffix(words[len(words)-1], "s") == "list" {
		words = words[:len(words)-1]
	}
	if len(words) > 1 && slices.Contains(articles, words[0]) && words[0] != "a" { // as in "A team"
		words = words[1:]
	}
	key := cmp.Or(strings.Join(words, ""), strings.TrimSpace(label))
	if bases(key, plurals) != nil {
		return key
	}
	// The key is the plural, since spelling does not show the singular of cookies or groceries.
	forms := slices.Insert(inflections(key, plurals), 0, key)
	return forms[len(forms)-1]
}
