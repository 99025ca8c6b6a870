package words

import (
	"slices"
	"strings"
)

// A Query is what a person said, prepared for comparison with many tasks. It
// keeps buffers, so only one goroutine may use it. The cost of a comparison
// grows with the query's length, which the caller must bound.
type Query struct {
	text     string // as given
	key      string // normalized
	quoted   string // the title that "the ... task" or quotes enclose, if any
	terms    []term
	patterns []pattern
	initials [256]bool // the first bytes of the patterns' forms
	all      bool
	vague    bool // it has nothing but fillers

	folder
	relations map[string]relation
	joined    []byte
	found     []finding // for each term, in the text last scanned
}

// A term is one word of a query.
type term struct {
	token
	repeats  int   // how many terms before it are the same word
	searched bool  // a search needs it
	required bool  // a title needs it, to be completed
	worth    Score // in the task being searched
}

// NewQuery prepares text for searching and for completing by title.
func NewQuery(text string) *Query {
	q := &Query{text: text, key: Normalize(text), relations: map[string]relation{}}
	q.all = everything.MatchString(q.key)
	unwrapped := unwrap(q.key)
	seen := map[string]int{}
	for _, t := range q.tokens(unwrapped) {
		q.terms = append(q.terms, term{token: t, repeats: seen[t.word]})
		seen[t.word]++
	}
	q.markFillers()
	if !q.vague && !strings.HasPrefix(q.key, unwrapped) { // "review task" may be meant as it stands
		q.quoted = unwrapped
	}
	for i := range q.terms {
		q.addPatterns(i)
	}
	q.found = make([]finding, len(q.terms))
	return q
}

func (q *Query) markFillers() {
	names := q.names()
	q.vague = true
	for i := range q.terms {
		t, next := &q.terms[i], ""
		if i+1 < len(q.terms) {
			next = q.terms[i+1].word
		}
		named := slices.Contains(names, t.word) || i > 0 && next == "" && slices.Contains(finalWords, t.word)
		t.searched = named || !slices.Contains(searchFillers, t.word)
		t.required = named || !isTitleFiller(t.word, next)
		q.vague = q.vague && !t.searched
	}
	if q.vague {
		for i := range q.terms {
			q.terms[i].searched, q.terms[i].required = true, true
		}
	}
}

// names returns the words that are no fillers, from the way they are written:
// plan A, call IT, AT&T.
func (q *Query) names() []string {
	var names []string
	fields := strings.Fields(q.text)
	capitalsCount := slices.ContainsFunc(fields, func(field string) bool { return 'a' <= field[0] && field[0] <= 'z' })
	for i, field := range fields {
		parts := q.tokens(field)
		if len(parts) > 1 || capitalsCount && (field == "IT" || field == "A" && i > 0) {
			for _, part := range parts {
				names = append(names, part.word)
			}
		}
	}
	return names
}

// All reports whether the query is blank, * or a phrase such as "all my tasks",
// which a search matches with every task.
func (q *Query) All() bool { return q.all }

// Key identifies a complete by these words. Retries that differ only as
// Normalize allows have the same key.
func (q *Query) Key() string { return q.key }
