package words

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Query is what a person said, prepared for comparison with many tasks. Only
// one goroutine may use it. The cost of a comparison grows with the query's
// length, which the caller must bound.
type Query struct {
	text, key string
	all       bool
	folder    *folder
	prefilter prefilter

	// These have an element for each reading of the text.
	searchTerms, titleTerms [][]term
	phrases                 []phrase
}

// NewQuery prepares text for searching and for completing by title.
func NewQuery(text string) *Query {
	q := &Query{text: text, key: Normalize(text), folder: newFolder()}
	q.all = everything.MatchString(q.key)
	q.phrases = q.folder.phrases(text)
	for reading := range strings.Lines(q.folder.fold(text)) {
		var terms []term
		for _, word := range keyWords(strings.Fields(Digits(reading))) {
			terms = append(terms, newTerm(word))
		}
		q.searchTerms = append(q.searchTerms, terms)
		if len(terms) > 1 && slices.Contains(buying, terms[0].word) {
			terms = terms[1:]
		}
		q.titleTerms = append(q.titleTerms, terms)
	}
	q.prefilter = newPrefilter(slices.Concat(q.searchTerms...))
	return q
}

// A search ignores these. It can afford a longer list than completing can.
var fillers = strings.Fields(`a an the my our your this that some please and & of to for with at about in on into from by as or
	i me we you its his her their these those is are was were be do does have has need needs should what which there
	any all anything something everything thing things stuff task tasks todo todos`)

// keyWords drops the fillers, unless there is nothing else. A few are no fillers at the end:
// plan a, check in, turn on.
func keyWords(words []string) []string {
	var kept []string
	for i, word := range words {
		final := i == len(words)-1 && slices.Contains([]string{"a", "in", "on"}, word)
		if final || !slices.Contains(fillers, word) {
			kept = append(kept, word)
		}
	}
	if kept == nil {
		return words
	}
	return kept
}

var everything = regexp.MustCompile(`^(\*?|all|everything|(all|all the|all my|my) (tasks|to-?dos))$`)

// All reports whether the query is blank, * or a phrase such as "all my tasks",
// which a search matches with every task.
func (q *Query) All() bool { return q.all }

// Key identifies a complete by its meaningful words, so that "the milk" repeats "milk".
// It keeps accents and endings, which can be all that tells two tasks apart.
func (q *Query) Key() string {
	if len(q.phrases[0].words) == 0 {
		return q.key
	}
	return strings.Join(q.phrases[0].words, " ") + q.phrases[0].accents
}

// Substring returns what to ask of Bot Army's own search, which looks for one
// substring and tells accents apart: the longest start that all forms of a key word share.
func (q *Query) Substring() string {
	if q.All() {
		return "*"
	}
	words := keyWords(strings.FieldsFunc(strings.ToLower(q.text), func(r rune) bool {
		return unicode.In(r, unicode.White_Space, unicode.P)
	}))
	if len(words) == 0 {
		return q.key
	}
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	longest := ""
	for _, word := range words {
		if stem := newTerm(word).stem; len(stem) > len(longest) {
			longest = stem
		}
	}
	if len(longest) >= 3 {
		return longest
	}
	// A title says what is to be done: "pay", and not "paid".
	if forms := bases(words[0], pastTenses); forms != nil {
		return forms[len(forms)-1]
	}
	return words[0]
}
