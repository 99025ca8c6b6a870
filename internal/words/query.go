package words

import (
	"slices"
	"strings"
)

// A Query is what a person said, prepared for comparison with many tasks. It
// keeps buffers, so only one goroutine may use it. The cost of a comparison
// grows with the query's length, which the caller must bound.
type Query struct {
	text      string // as given
	key       string // normalized
	unwrapped string // the key without "the ... task"
	terms     []term
	patterns  []pattern
	initials  [256]bool // the first bytes of the patterns' forms
	vague     bool      // it has nothing but fillers

	folder
	relations map[string]relation
	joined    []byte
	found     []finding // for each term, in the text last scanned
}

// A term is one word of a query.
type term struct {
	word     string
	repeats  int   // how many terms before it are the same word
	adjacent bool  // to the term before
	searched bool  // a search needs it
	required bool  // a title needs it, to be completed
	worth    Score // in the task being searched
	role
}

// NewQuery prepares text for searching and for completing by title.
func NewQuery(text string) *Query {
	q := &Query{text: text, key: Normalize(text), relations: map[string]relation{}}
	q.unwrapped = unwrap(q.key)
	var current role
	seen := map[string]int{}
	for word, adjacent := range split(q.fold(q.unwrapped)) {
		q.terms = append(q.terms, term{word: string(word), repeats: seen[string(word)], adjacent: adjacent, role: current})
		seen[string(word)]++
		current = current.after(word)
	}
	q.markFillers()
	for i := range q.terms {
		q.addPatterns(i)
	}
	q.found = make([]finding, len(q.terms))
	return q
}

func (q *Query) markFillers() {
	// Capitals among small letters mark a name: plan A, call IT.
	var names []string
	if strings.ToUpper(q.text) != q.text {
		for i, word := range strings.Fields(q.text) {
			if word == strings.ToUpper(word) && word != "I" && (i > 0 || word != "A") {
				names = append(names, Tag(word))
			}
		}
	}
	q.vague = true
	for i := range q.terms {
		t, last := &q.terms[i], i == len(q.terms)-1
		named := slices.Contains(names, t.word) || i > 0 && last && slices.Contains(finalWords, t.word)
		auxiliary := t.word == "do" && !last && q.terms[i+1].word == "not"
		t.searched = named || !slices.Contains(searchFillers, t.word)
		t.required = named || !slices.Contains(titleFillers, t.word) && !auxiliary
		q.vague = q.vague && !t.searched
	}
	if q.vague {
		for i := range q.terms {
			q.terms[i].searched, q.terms[i].required = true, true
		}
	}
}

// All reports whether the query is blank or *, which a search matches with every task.
func (q *Query) All() bool { return q.key == "" || q.key == "*" }

// Key identifies a complete by these words. Retries that differ only as
// Normalize allows have the same key.
func (q *Query) Key() string { return q.key }
