package words

import (
	"slices"
	"strings"
)

// A Fit says whether a query may complete the task with some title.
type Fit int

const (
	// NoFit is a title that has nothing to do with the query.
	NoFit Fit = iota
	// Near is only a candidate: it has some of the words, part of one or a
	// misspelling, or it says something else with them.
	Near
	// Doubtful has every word, but may mean something else: the query lacks its
	// negation, say, or has its numbers in another order. It must not be completed.
	// Nor must a Whole title beside it, since it may be the one meant.
	Doubtful
	// Whole has every meaningful word of the query as a whole word.
	Whole
	// Exact is the query itself, as Normalize compares them.
	Exact
)

// Title says how a title fits. The score orders the candidates.
func (q *Query) Title(title string) (Fit, Score) {
	q.scan(title, similar)
	var score Score
	whole := true
	for i, t := range q.terms {
		f := q.found[i]
		if t.searched && (f.likeness != prefix || len(t.word) > 3 || len(q.terms) == 1) { // "check out" is nothing like "Outline"
			score += Score(f.likeness)
		}
		whole = whole && (!t.required || f.likeness == same && f.count > t.repeats || q.isVerb(i))
	}
	// Normalizing costs more than scanning, and beyond ASCII only it sees that
	// marks in another order are the same text.
	if whole || !isASCII(q.key) {
		if normal := Normalize(title); normal != "" && (normal == q.key || normal == q.quoted) {
			return Exact, Score(Exact) * matched
		}
	}
	if score == 0 {
		return NoFit, 0
	}
	fit := Near
	if whole && !q.vague {
		fit = q.agreement(title)
	}
	// Of titles that have the same words, the shortest comes first.
	const longest = 1<<10 - 1
	return fit, Score(fit-Near)*matched + score*(longest+1) + Score(max(0, longest-len(title)))
}

// Covers reports whether a title has no meaningful word that the query lacks.
func (q *Query) Covers(title string) bool {
	for _, t := range q.tokens(title) {
		if !slices.Contains(titleFillers, t.word) && !slices.ContainsFunc(q.relate([]byte(t.word)).hits, func(h hit) bool { return h.likeness >= inflected }) {
			return false
		}
	}
	return true
}

// isVerb allows "oiled the gate" for "Oil the gate". Anywhere else an ending
// can make another word, as in "the building" and "Build a shed".
func (q *Query) isVerb(i int) bool {
	return i == 0 && q.found[0].likeness == inflected && q.found[0].position == 0 && isInflected(q.terms[0].word) &&
		slices.ContainsFunc(q.terms[1:], func(t term) bool { return t.searched })
}

// agreement checks that a title which has all the words also says the same with them.
func (q *Query) agreement(title string) Fit {
	tokens := q.tokens(title)
	fit, lastNumber := Whole, -1
	var gained, lost bool // a direction
	for i, t := range q.terms {
		f := q.found[i]
		if t.word == "a" && !q.hasLetterA(i, title, tokens) {
			return Near
		}
		if !t.required || slices.Contains(negations, t.word) {
			continue
		}
		r := tokens[f.position]
		if t.searched {
			gained = gained || t.direction == 0 && r.direction != 0
			lost = lost || t.direction != 0 && r.direction == 0
		}
		number := isDigit(t.word[0])
		switch {
		case t.negated && !r.negated, t.searched && t.direction*r.direction < 0:
			return Near
		case r.negated && !t.negated, r.prefixed && !t.prefixed,
			gained && lost,                    // Rome to Paris, Paris to Rome
			number && f.position < lastNumber: // row 2 seat 3, row 3 seat 2
			fit = Doubtful
		}
		if number {
			lastNumber = f.position
		}
	}
	return fit
}

// hasLetterA tells the article from the letter, for the term at i. "Plan A" does
// not fit "Plan a party", nor does "vitamin a pills" fit "Vitamin D pills".
func (q *Query) hasLetterA(i int, title string, tokens []token) bool {
	f := q.found[i]
	if q.terms[i].required {
		capital := slices.ContainsFunc(strings.Fields(title), func(w string) bool { return strings.Trim(w, `.,:;()"`) == "A" })
		return capital || f.position == len(tokens)-1
	}
	if f.likeness == same || i == 0 {
		return true
	}
	next := q.found[i-1].position + 1
	return next == len(tokens) || len(tokens[next].word) > 1 || isDigit(tokens[next].word[0])
}
