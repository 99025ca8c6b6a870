package description

import (
	"html"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The patterns read an outline, in which a space stands for any markup.
const (
	label     = `t ?e ?s ?t[ \n]*(?:c ?o ?m ?m ?a ?n ?d|cmd)(?: ?s)?`
	qualifier = `[ )]*(?: ?\([^()\n]*\)| ?\d+| to run| to use| used)* ?`
)

var (
	// The label before its value, anywhere, or at the start of a line with its
	// value after a dash or on the next line.
	testCommand = regexp.MustCompile(`(?m)(?:^|[^\pL\pN])` + label + qualifier + `[ \n]*[:=|]` +
		`|^[ \d.(-]*` + label + qualifier + `(?:-|[ .]*\n)[ \n]*[^ \n]`)

	blockTag    = regexp.MustCompile(`(?i)</?(?:h[1-6]|p|div|pre|code|br|hr|li|d[dlt]|t[dhr]|summary|details|blockquote)\b[^<>]*>`)
	otherMarkup = regexp.MustCompile(`<[^<>]*>|\]\([^()]*\)|\]\[[^][]*\]`) // tags, and the targets of links
)

// HoldsTestCommand reports whether text has the label "Test command:", however
// it is cased, spaced or marked up. The owner's tooling may run the label's value,
// and its parser is not public, so this errs towards yes.
func HoldsTestCommand(text string) bool {
	text = html.UnescapeString(text)
	if labelled(text) {
		return true
	}
	if !strings.ContainsAny(text, "<]") {
		return false
	}
	text = withoutComments(text)
	return labelled(otherMarkup.ReplaceAllString(text, "")) ||
		labelled(otherMarkup.ReplaceAllString(blockTag.ReplaceAllString(text, "\n"), " "))
}

func labelled(text string) bool {
	text = outline(text)
	bare := strings.ReplaceAll(text, " ", "")
	return (strings.Contains(bare, "command") || strings.Contains(bare, "cmd")) && testCommand.MatchString(text)
}

// withoutComments is no pattern, since one would search to the end of the text
// for each comment that is never closed.
func withoutComments(text string) string {
	var rest strings.Builder
	for {
		before, comment, _ := strings.Cut(text, "<!--")
		_, after, closed := strings.Cut(comment, "-->")
		if !closed {
			return rest.String() + text
		}
		rest.WriteString(before)
		text = after
	}
}

// outline reduces text to small letters, digits, line ends, brackets and the
// signs that can follow a label. Punctuation that ends a clause becomes a full
// stop, and any other run of characters one space.
func outline(text string) string {
	var out strings.Builder
	runes := []rune(" " + norm.NFKD.String(text) + " ")
	last := ' '
	for i := 1; i < len(runes)-1; i++ {
		r, beforeSpace := runes[i], unicode.IsSpace(runes[i+1])
		switch {
		case unicode.In(r, unicode.Mn, unicode.Cf):
			continue
		case unicode.IsLetter(r), unicode.IsDigit(r):
			if r == 'T' && unicode.IsLower(runes[i-1]) && runes[i+1] == 'e' {
				out.WriteByte(' ') // unitTestCommand
			}
			r = unicode.ToLower(unicode.ToUpper(r))
		case strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r):
			r = '\n'
		case r == '[':
			r = '('
		case r == ']':
			r = ')'
		case strings.ContainsRune(":=|()", r):
		case strings.ContainsRune(".,;!?", r) && beforeSpace:
			r = '.'
		case (unicode.Is(unicode.Pd, r) || r == '→') && beforeSpace:
			r = '-'
		case last == ' ':
			continue
		default:
			r = ' '
		}
		out.WriteRune(r)
		last = r
	}
	return out.String()
}
