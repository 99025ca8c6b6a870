package words

import (
	"regexp"
	"slices"
	"strings"
)

// A term is one word of a query, as a search looks for it.
type term struct {
	word     string
	forms    []string // its inflections and other spellings, each between spaces
	stem     string   // the start that all the forms share
	unspaced bool
}

var (
	allEndings = slices.Concat(plurals, pastTenses, participles, symbolNames)
	thousands  = regexp.MustCompile(`^(\d{1,3}),?(\d{3})?,?(\d{3})$`)
)

func newTerm(word string) term {
	var forms []string
	for _, base := range append(bases(word, allEndings), word) {
		forms = append(forms, base)
		forms = append(forms, inflections(base, allEndings)...)
	}
	for name, digits := range numbers {
		if digits == word {
			forms = append(forms, name)
		}
	}
	if groups := strings.Fields(thousands.ReplaceAllString(word, "$1 $2 $3")); len(groups) > 1 {
		forms = append(forms, strings.Join(groups, ""), strings.Join(groups, ","))
	}
	t := term{word: word, stem: word, unspaced: unspacedScript.MatchString(word)}
	for _, form := range forms {
		t.forms = append(t.forms, " "+form+" ")
		for !strings.HasPrefix(form, t.stem) {
			t.stem = t.stem[:len(t.stem)-1]
		}
	}
	return t
}

// score rates the term in the folded text of a field: the field's weight for the
// start of a word, double for a whole word, and otherwise 0.
func (t *term) score(text string, weight Score) Score {
	if !strings.Contains(text, t.stem) { // most texts end here
		return 0
	}
	// 15 is not the start of 150, nor is the b of "plan b" that of birthday.
	mayBePrefix := len(t.word) > 1 && !isDigit(t.word[len(t.word)-1])
	switch {
	case slices.ContainsFunc(t.forms, func(form string) bool { return strings.Contains(text, form) }):
		return 2 * weight
	case t.unspaced && strings.Contains(text, t.word), mayBePrefix && strings.Contains(text, " "+t.word):
		return weight
	}
	return 0
}
