package words

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Text is what a search reads of a task. Description is the person's own text.
type Text struct {
	Title, Context, Description string
	Labels                      []string
}

// A Score orders the answers to one query: higher is better, and 0 is no answer.
// A score above 0 that is not a match is a near miss.
type Score int

const matched Score = 1 << 24

// Match reports whether the task has all the query's meaningful words.
func (s Score) Match() bool { return s >= matched }

// Rivals reports whether a near miss or candidate is worth offering beside the best one.
func (s Score) Rivals(best Score) bool { return 3*s > 2*best }

// What a word is worth, by where it was found. A whole word is worth one more.
const (
	misspelt      Score = 1
	inDescription Score = 2
	inTag         Score = 4
	inTitle       Score = 8
)

// Search scores a task. Tasks that have the words in the same fields score the
// same, so that the caller can put open ones first.
func (q *Query) Search(t Text) Score {
	if len(q.terms) == 0 { // *, or only punctuation
		if q.all || Normalize(t.Title) == q.key {
			return matched
		}
		return 0
	}
	for i := range q.terms {
		q.terms[i].worth = 0
	}
	q.read(t.Title, inTitle, similar)
	q.read(t.Context, inTag, similar)
	for _, label := range t.Labels {
		q.read(label, inTag, similar)
	}
	if slices.ContainsFunc(q.terms, term.missing) {
		q.read(t.Description, inDescription, prefix)
	}
	var score Score
	for _, t := range q.terms {
		if t.searched {
			score += t.worth
		}
	}
	switch {
	case !slices.ContainsFunc(q.terms, term.missing):
		return matched + score
	case q.all:
		return matched
	}
	return score
}

func (t term) missing() bool { return t.searched && t.worth < inDescription }

// read raises each term's worth to what it has in one field.
func (q *Query) read(text string, field Score, least likeness) {
	q.scan(text, least)
	for i, f := range q.found {
		worth := [...]Score{similar: misspelt, prefix: field, inflected: field + 1, same: field + 1}[f.likeness]
		q.terms[i].worth = max(q.terms[i].worth, worth)
	}
}

// everyTask is text that Bot Army's search finds in nearly every task: the
// Verification block, the lines around it and the hidden fields.
const everyTask = "verification acceptance criteria: as titled test case: manual updated due ref pushed_to_backlog inbox user active action until"

// Substring returns what to ask of Bot Army's own search, which looks for one
// substring and returns only its first hits. That is the longest part of a
// meaningful word that all its forms share and that not every task has.
func (q *Query) Substring() string {
	if q.All() {
		return "*"
	}
	given := norm.NFC.String(strings.ToLower(q.text))
	best, bestRank := "", 0
	for _, p := range q.patterns {
		if p.first != p.last || !q.terms[p.first].searched {
			continue
		}
		root := p.root(given)
		rank := len(root)
		if rank >= shortestRoot && !strings.Contains(everyTask, root) {
			rank += len(given)
		}
		if rank > bestRank {
			best, bestRank = root, rank
		}
	}
	if len(best) >= shortestRoot {
		return best
	}
	// Folding changed how the words start, as in école, and Bot Army does not fold.
	for word := range strings.FieldsFuncSeq(given, func(r rune) bool { return unicode.In(r, unicode.Z, unicode.P, unicode.Cc) }) {
		if len(word) > len(best) && !isASCII(word) {
			best = word
		}
	}
	if best == "" {
		return strings.TrimSpace(given)
	}
	return best
}

const shortestRoot = 3

// root returns the start that the pattern's forms share, as far as the given text has it.
func (p *pattern) root(given string) string {
	root := p.word
	if isInflected(root) {
		root = commonPrefix(root, p.stem)
	}
	for _, form := range p.forms {
		if shared := commonPrefix(root, form); len(shared) >= shortestRoot {
			root = shared
		}
	}
	root = norm.NFC.String(root)
	for !strings.Contains(given, root) {
		_, size := utf8.DecodeLastRuneInString(root)
		root = root[:len(root)-size]
	}
	return root
}
