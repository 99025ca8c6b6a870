package config

import (
	"regexp"
	"strings"
	"unicode"
)

// A value is what a variable, a line of the settings file or a secret's file holds. A
// shell would have removed its quotes and comment, but Docker and systemd leave them.
type value struct {
	text      string // nothing in it is expanded, so a password keeps its dollar signs
	comment   string // with the blanks before it
	ambiguous bool   // a shell would read it differently
}

const (
	// blank matches white space, and what editors leave unseen, such as a byte order mark.
	blank          = `[\s\p{Zs}\p{Cf}]`
	commentPattern = blank + `+#(?s:.*)`

	// As in a shell, this puts a single quote inside single quotes.
	escapedQuote = `'\''`
)

var (
	singleQuoted    = regexp.MustCompile(`^'((?:[^']|'\\'')*)'(` + commentPattern + `)?$`)
	doubleQuoted    = regexp.MustCompile(`^"([^"]*)"(` + commentPattern + `)?$`)
	trailingComment = regexp.MustCompile(commentPattern)

	openQuote        = regexp.MustCompile(`^['"‘“]`)
	secondAssignment = regexp.MustCompile(`[\s;]\w+=`)
)

// parseValue cannot fail: what is not wholly in quotes is taken as it stands.
func parseValue(typed string) value {
	if match := singleQuoted.FindStringSubmatch(trimBlanks(typed)); match != nil {
		return value{text: strings.ReplaceAll(match[1], escapedQuote, "'"), comment: match[2]}
	}
	if match := doubleQuoted.FindStringSubmatch(trimBlanks(typed)); match != nil {
		return value{text: match[1], comment: match[2], ambiguous: strings.Contains(match[1], `\`)}
	}
	if strings.HasPrefix(typed, "# ") || strings.HasPrefix(typed, "#\t") {
		return value{comment: " " + typed}
	}
	// A # with an @ after it may be inside a URL's password, so it starts no comment.
	afterLogin := typed[strings.LastIndex(typed, "@")+1:]
	comment := trailingComment.FindString(afterLogin)
	text := trimBlanks(strings.TrimSuffix(typed, comment))
	return value{text: text, comment: comment, ambiguous: isAmbiguous(text)}
}

// isAmbiguous reports whether text without quotes may mean something other than itself.
func isAmbiguous(text string) bool {
	upper := strings.ToUpper(text)
	for name := range variables() {
		// This is how a setting looks that was appended to a last line with no line end.
		if strings.Contains(upper, strings.TrimPrefix(name, Prefix)+"=") {
			return true
		}
	}
	return strings.Contains(text, `\`) || openQuote.MatchString(text) || trailingComment.MatchString(text) || secondAssignment.MatchString(text)
}

func trimBlanks(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Cf) })
}
