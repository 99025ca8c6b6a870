// Package words holds the rules by which what a person says meets the text of
// a task: when two texts are the same, what a search finds, and which title
// may be completed. Its word lists and inflections are English.
package words

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Normalize returns the form in which two texts are the same write. It removes
// differences of case, spacing, closing punctuation, typography and Unicode
// form. Whatever can change the meaning stays, accents and superscripts too.
func Normalize(s string) string {
	if isASCII(s) {
		s = strings.ToLower(s)
	} else {
		s = cases.Fold().String(norm.NFD.String(width.Fold.String(s)))
		s = strings.ReplaceAll(s, "i\u0307", "i") // the lower case of İ
		s = norm.NFC.String(strings.Map(plainVariant, strings.ReplaceAll(s, "…", "...")))
	}
	s = strings.Join(strings.Fields(s), " ")
	if strings.ContainsAny(s, ",;:!?") {
		s = markBeforeLetter.ReplaceAllString(spaceBeforeMark.Replace(s), "$1 $2")
	}
	if open := strings.TrimRight(s, " .,;:!?。、।؟"); open != "" {
		return open
	}
	return s
}

var (
	spaceBeforeMark  = strings.NewReplacer(" ,", ",", " ;", ";", " :", ":", " !", "!", " ?", "?")
	markBeforeLetter = regexp.MustCompile(`([,;:!?])(\pL)`) // and no digit, since 1,5 is not 1, 5
)

// plainVariant maps a typographic variant to the character on a keyboard, and
// drops the characters that only affect how text is drawn.
func plainVariant(r rune) rune {
	switch r {
	case '‘', '’', '‚', '‛', 'ʼ', '´', '′':
		return '\''
	case '“', '”', '„', '‟', '«', '»', '″':
		return '"'
	case '‐', '‑', '‒', '–', '—', '―', '−':
		return '-'
	case '⁄':
		return '/'
	case '\u00ad', '\u200b', '\u200e', '\u200f', '\u2060', '\ufe0e', '\ufe0f', '\ufeff':
		return -1
	}
	return r
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}
