package words

import (
	"slices"
	"strings"
)

// A term is one word of a query, as a search looks for it.
type term struct {
	word     string
	forms    []string // its inflections and other spellings, each between spaces
	root     string   // the start that all the forms share
	unspaced bool
}

var allEndings = slices.Concat(plurals, pastTenses, participles, symbolNames)

func newTerm(word string) term {
	var forms []string
	for _, base := range append(bases(word, allEndings), word) {
		forms = append(append(forms, base), inflections(base, allEndings)...)
	}
	for name, digits := range numbers {
		if digits == word {
			forms = append(forms, name)
		}
	}
	t := term{word: word, root: word, unspaced: unspacedScript.MatchString(word)}
	for _, form := range forms {
		t.forms = append(t.forms, " "+form+" ")
		for !strings.HasPrefix(form, t.root) {
			t.root = t.root[:len(t.root)-1]
		}
	}
	return t
}

// worth says what the term is worth in the folded text of a field: the field's
// worth for the start of a word, double for a whole word, and otherwise 0.
func (t *term) worth(text string, field Score) Score {
	if !strings.Contains(text, t.root) { // most texts end here
		return 0
	}
	// 15 is not the start of 150, nor is the b of "plan b" that of birthday.
	mayGoOn := len(t.word) > 1 && !isDigit(t.word[len(t.word)-1])
	switch {
	case slices.ContainsFunc(t.forms, func(form string) bool { return strings.Contains(text, form) }):
		return 2 * field
	case t.unspaced && strings.Contains(text, t.word), mayGoOn && strings.Contains(text, " "+t.word):
		return field
	}
	return 0
}

// nearness says how close a text comes to a term that it lacks, from 0 to resembling.
// In a script without spaces, a third of the term's characters will do.
func (t *term) nearness(text string) Score {
	if t.unspaced {
		characters := []rune(t.word)
		shared := slices.DeleteFunc([]rune(t.word), func(r rune) bool { return !strings.ContainsRune(text, r) })
		return share(len(shared), len(characters), 1)
	}
	var best Score
	for word := range strings.SplitSeq(text, " ") {
		best = max(best, resemblance(t.word, word))
	}
	return best
}

// resemblance needs one word to be inside the other, or two thirds of them to
// agree, counted from both ends. It compares bytes, so it works in any script.
func resemblance(a, b string) Score {
	const shortest = 4
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) >= shortest && strings.Contains(b, a) {
		return resembling / 2
	}
	start, end := 0, 0
	for start < len(a) && a[start] == b[start] {
		start++
	}
	for start+end < len(a) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return share(start+end, max(len(b), shortest), 2)
}

// share scores part of a word, or gives 0 for less than so many thirds of it.
func share(part, whole, thirds int) Score {
	if 3*part < thirds*whole {
		return 0
	}
	return resembling * Score(part) / Score(whole)
}
