package words

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Title scores a title for completing. It matches only if it has the same
// meaningful words as the query, in the same order, and an exact title scores
// above any other match. The rest are ordered as candidates: by the query's
// words that they have, and then shortest first.
func (q *Query) Title(title string) Score {
	if q.key != "" && Normalize(title) == q.key {
		return 2 * matched
	}
	text := q.fold(title)
	var best Score
	for _, terms := range q.terms {
		score, lacking := Score(0), false
		for _, term := range terms {
			if len(terms) > 1 && slices.Contains(buying, term.word) {
				continue // or every purchase would be a candidate
			}
			worth := term.worth(text, inDescription)
			if worth == 0 {
				lacking = true
				worth = term.nearness(text)
			}
			score += worth
		}
		if !lacking && q.saysTheSame(title) {
			return matched
		}
		best = max(best, score)
	}
	const scale = 1 << 10 // above the length of any title
	return max(best, best*scale-Score(len(title)))
}

func (q *Query) saysTheSame(title string) bool {
	for _, written := range q.folder.phrases(title) {
		if slices.ContainsFunc(q.phrases, written.isMeantBy) {
			return true
		}
	}
	return false
}

// A phrase is the meaningful words of one reading of a text.
type phrase struct {
	words     []string
	verbFirst bool   // no word was dropped from the start, so the first may be a verb
	accents   string // all that the text has, in order
}

// Each word here is one that cannot tell two tasks apart, so the lists are short.
var (
	articles = strings.Fields("a an the my our some")
	buying   = strings.Fields("buy bought get got")
)

var (
	letterA   = regexp.MustCompile(`\S\W+A\b`) // as in "vitamin A pills"
	notAccent = regexp.MustCompile(`\P{Mn}+`)
)

func (f folder) phrases(text string) []phrase {
	normal := Normalize(text)
	accents := notAccent.ReplaceAllString(norm.NFD.String(normal), "")
	var phrases []phrase
	for _, reading := range f.readings(normal) {
		p := phrase{accents: accents}
		words := strings.Fields(Digits(reading))
		for i, word := range words {
			article := slices.Contains(articles, word)
			letter := word == "a" && letterA.MatchString(text)
			purchase := p.words == nil && slices.Contains(buying, word)
			meaningful := letter || i == len(words)-1 // neither kind of word ends a phrase
			if meaningful || !(article || purchase) {
				p.words = append(p.words, word)
				p.verbFirst = p.verbFirst || i == 0
			}
		}
		phrases = append(phrases, p)
	}
	return phrases
}

// isMeantBy compares a title with what was said.
func (p phrase) isMeantBy(said phrase) bool {
	// People leave accents out, but other accents make other words: bò and bơ.
	otherAccents := p.accents != "" && said.accents != "" && p.accents != said.accents
	if otherAccents || len(p.words) == 0 || len(p.words) != len(said.words) {
		return false
	}
	// "Baked bread" reports "Bake bread", but "bake beans" is not "Baked beans".
	reported := p.verbFirst && said.verbFirst && slices.Contains(bases(said.words[0], pastTenses), p.words[0])
	sameStart := reported || sameWord(p.words[0], said.words[0])
	return sameStart && slices.EqualFunc(p.words[1:], said.words[1:], sameWord)
}

var sameMeaning = slices.Concat(plurals, symbolNames)

func sameWord(a, b string) bool {
	return a == b || slices.Contains(bases(a, sameMeaning), b) || slices.Contains(bases(b, sameMeaning), a)
}
