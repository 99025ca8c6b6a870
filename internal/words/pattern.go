package words

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// A likeness says how well a word of a task answers a word of a query.
type likeness uint8

const (
	unlike    likeness = iota
	similar            // misspelt, or inside the word
	prefix             // the start of the word, or any part of text without spaces
	inflected          // with -ing or -ed on one side
	same               // one of its forms
)

// A pattern is what to look for on behalf of the terms first to last: one word,
// or neighbours written as one.
type pattern struct {
	word, stem  string
	forms       []string
	unspaced    bool
	first, last int
}

// addPatterns adds the term at i, and what it makes with one or two terms before
// it: wi fi, mother in law.
func (q *Query) addPatterns(i int) {
	word := withoutThousands(q.terms[i].word)
	initial, _ := utf8.DecodeRuneInString(word)
	single := pattern{word: word, stem: stem(word), forms: forms(word), unspaced: isUnspaced(initial), first: i, last: i}
	q.addPattern(single)
	head := ""
	for first := i - 1; first >= max(0, i-2) && q.terms[first+1].adjacent; first-- {
		if !mayJoin(q.terms[first].word, q.terms[first+1].word) {
			break
		}
		head = q.terms[first].word + head
		joined := pattern{forms: slices.Clone(spellings()[head+word]), first: first, last: i}
		for _, form := range single.forms {
			if mayJoin(head, form) {
				joined.forms = append(joined.forms, head+form)
			}
		}
		q.addPattern(joined)
	}
}

func (q *Query) addPattern(p pattern) {
	for _, form := range p.forms {
		q.initials[form[0]] = true
	}
	if p.stem != "" {
		q.initials[p.stem[0]] = true
	}
	for c := utf8.RuneSelf; p.unspaced && c < len(q.initials); c++ {
		q.initials[c] = true // it can be anywhere in a word
	}
	q.patterns = append(q.patterns, p)
}

var thousands = regexp.MustCompile(`^-?\d+(,\d{3})+(\.\d+)?$`)

// withoutThousands reads 1,000 as 1000, and leaves 1,5 alone.
func withoutThousands(word string) string {
	if strings.Contains(word, ",") && thousands.MatchString(word) {
		return strings.ReplaceAll(word, ",", "")
	}
	return word
}

// compare asks for the word's stem only when it could decide, since stemming is slow.
func (p *pattern) compare(word string, stem func() string) likeness {
	switch {
	case slices.Contains(p.forms, word):
		return same
	case p.first != p.last:
		return unlike
	case p.unspaced:
		return p.compareUnspaced(word)
	case len(p.word) < 2:
		if len(word) > 1 && word[0] == p.word[0] && !unicode.IsLetter(rune(word[1])) {
			return similar // c and c++, 1 and 1.5
		}
		return unlike
	case (isInflected(word) || isInflected(p.word)) && strings.HasPrefix(word, p.stem[:len(p.stem)-1]) && stem() == p.stem:
		return inflected
	case strings.HasPrefix(word, p.word):
		if isDigit(p.word[0]) && !unicode.IsLetter(rune(word[len(p.word)])) {
			return similar // 15 is not the start of 150
		}
		return prefix
	case p.resembles(word):
		return similar
	}
	return unlike
}

// continues reports whether a form starts with word and goes on.
func (p *pattern) continues(word string) bool {
	return slices.ContainsFunc(p.forms, func(form string) bool { return len(form) > len(word) && strings.HasPrefix(form, word) })
}

func (p *pattern) compareUnspaced(word string) likeness {
	for rest, found := word, true; found; {
		_, rest, found = strings.Cut(rest, p.word)
		if next, _ := utf8.DecodeRuneInString(rest); found && !unicode.Is(unicode.Mn, next) {
			return prefix
		}
	}
	// Words are mostly two characters or more, of three bytes each.
	const pair = 6
	for i := range p.word {
		if i+pair <= len(p.word) && strings.Contains(word, p.word[i:i+pair]) {
			return similar
		}
	}
	return unlike
}

// resembles allows a word that holds the pattern or most of it, or has one slip.
// A long word that starts right may have two.
func (p *pattern) resembles(word string) bool {
	shorter, longer := min(len(word), len(p.word)), max(len(word), len(p.word))
	if shorter < 3 || longer < 4 {
		return false
	}
	shared := len(commonPrefix(word, p.word))
	if len(p.word) > 3 && strings.Contains(word, p.word) || shared == len(word) && 3*shorter >= 2*longer {
		return true
	}
	slips := 1
	if longer >= 7 && shared >= 3 {
		slips = 2
	}
	return longer-shorter <= slips && (levenshtein.ComputeDistance(word, p.word) <= slips || isTransposed(word, p.word))
}

// isTransposed reports whether two neighbouring letters have changed places.
func isTransposed(a, b string) bool {
	i := len(commonPrefix(a, b))
	return len(a) == len(b) && i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
}

func commonPrefix(a, b string) string {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return a[:i]
}
