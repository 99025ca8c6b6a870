package botarmy

import (
	"html"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The label is looked for in an outline of the text: letters, digits, line ends,
// brackets and the signs that can follow a label, with one space for any other markup.
var outlineSteps = []struct {
	find    *regexp.Regexp
	replace string
}{
	{regexp.MustCompile(`[\p{Mn}\p{Cf}]`), ""},
	{regexp.MustCompile(`[¶§]`), "*"},           // they stand for other things below
	{regexp.MustCompile(`(\p{Ll})Te`), "$1 Te"}, // unitTestCommand
	{regexp.MustCompile(`[\r\v\f\x{85}\x{2028}\x{2029}]`), "\n"},
	{regexp.MustCompile(`[.,;!?]([\s\pZ]|$)`), "¶$1"},   // the end of a clause
	{regexp.MustCompile(`[\p{Pd}→]([\s\pZ]|$)`), "§$1"}, // a dash
	{regexp.MustCompile(`[^\pL\p{Nd}\n:=|()[\]¶§]+`), " "},
}

const (
	testLabel = `t ?e ?s ?t[ \n]*(?:c ?o ?m ?m ?a ?n ?d|cmd)(?: ?s)?`
	qualifier = `[ )\]]*(?: ?[(\[][^()[\]\n]*[)\]]| ?\d+| to run| to use| used)* ?`
)

var (
	// The label before its value, anywhere, or at the start of a line with its
	// value after a dash or on the next line.
	testCommand = regexp.MustCompile(`(?im)(?:^|[^\pL\pN])` + testLabel + qualifier + `[ \n]*[:=|]` +
		`|^[ \d¶§(\[]*` + testLabel + qualifier + `(?:§|[ ¶]*\n)[ \n]*[^ \n]`)

	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	blockTag    = regexp.MustCompile(`(?i)</?(?:h[1-6]|p|div|pre|code|br|hr|li|d[dlt]|t[dhr]|summary|details|blockquote)\b[^<>]*>`)
	otherMarkup = regexp.MustCompile(`<[^<>]*>|\]\([^()]*\)|\]\[[^][]*\]`) // tags, and the targets of links
)

// HoldsTestCommand reports whether text has the label "Test command:", however
// it is cased, spaced or marked up. The owner's tooling may run the label's value,
// and its parser is not public, so this errs towards yes.
func HoldsTestCommand(text string) bool {
	text = html.UnescapeString(text)
	if !strings.ContainsAny(text, "<]") {
		return labelled(text)
	}
	shown := htmlComment.ReplaceAllString(text, "")
	return labelled(text) ||
		labelled(otherMarkup.ReplaceAllString(shown, "")) ||
		labelled(otherMarkup.ReplaceAllString(blockTag.ReplaceAllString(shown, "\n"), " "))
}

func labelled(text string) bool {
	text = norm.NFKD.String(text)
	// The patterns are slow, and few texts have the label's letters at all.
	letters := strings.ToLower(strings.Join(strings.FieldsFunc(text, notLetter), ""))
	if !strings.Contains(letters, "command") && !strings.Contains(letters, "cmd") {
		return false
	}
	for _, step := range outlineSteps {
		text = step.find.ReplaceAllString(text, step.replace)
	}
	return testCommand.MatchString(text)
}

func notLetter(r rune) bool { return !unicode.IsLetter(r) }
