package tools

import (
	"html"
	"regexp"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Search matches the block's words in every task, so they are few. It has no
// "Test command:" line, since the owner's tooling may run one.
const verificationBlock = "## Verification\nAcceptance Criteria: as titled\nTest case: manual\nVerification updated: "

var verificationHeading = regexp.MustCompile(`(?im)^ {0,3}##[ \t]+verification[ \t#:]*\r?$`)

func withVerification(description string, now time.Time) string {
	if strings.Contains(description, "##") && verificationHeading.MatchString(description) {
		return description
	}
	if description != "" {
		description += "\n\n"
	}
	return description + verificationBlock + now.Format(time.DateOnly)
}

var (
	hiddenMarkup = regexp.MustCompile(`(?s)<!--.*?-->|<[^<>]*>|\]\([^()]*\)|\]\[[^][]*\]`) // HTML, and the targets of links
	// The label before its value: on one line, in a table, or as a line of its own.
	testCommandLabel = regexp.MustCompile(`test\n*command\n*[:=|]|(?m)^testcommand\n+.`)
)

// holdsTestCommand finds the label however it is cased, spaced or marked up. The
// parser that would run its value is not public, so this errs towards refusing.
func holdsTestCommand(text string) bool {
	text = html.UnescapeString(text)
	if labelled(text) {
		return true
	}
	return strings.ContainsAny(text, "<]") && labelled(hiddenMarkup.ReplaceAllString(text, ""))
}

func labelled(text string) bool {
	bare := strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case unicode.IsLetter(r), unicode.IsDigit(r), strings.ContainsRune(":=|\n", r):
			return unicode.ToLower(unicode.ToUpper(r))
		}
		return -1
	}, norm.NFKD.String(text))
	return strings.Contains(bare, "command") && testCommandLabel.MatchString(bare)
}
