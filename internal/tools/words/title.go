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
	score := q.score(q.titleTerms, Text{Title: title})
	if score.Match() { // few titles have every word, and only those are compared in full
		switch {
		case Normalize(title) == q.key:
			return 2 * matched
		case q.hasSameWords(title):
			return matched
		}
		score -= matched
	}
	const scale = 1 << 10 // above the length of any title
	return min(max(score, score*scale-Score(len(title))), matched-1)
}

func (q *Query) hasSameWords(title string) bool {
	for _, written := range q.folder.phrases(title) {
		if slices.ContainsFunc(q.phrases, written.isMeantBy) {
			return true
		}
	}
	return false
}

// A phrase is the meaningful words of one reading of a text.
type phrase struct {
	words       []string
	verbFirst   bool   // no word was dropped from the start, so the first may be a verb
	accents     string // all that the text has, in order
	names       string // its words with a capital, folded
	capitalised bool   // its first letter
}

// Each word here is one that cannot tell two tasks apart, so the lists are short.
var (
	articles = strings.Fields("a an the my our some")
	buying   = strings.Fields("buy bought get got")
)

var (
	letterA      = regexp.MustCompile(`\S\W+A\b|\b[Aa][-.]\w`)  // as in "vitamin A pills" and "A-level"
	properName   = regexp.MustCompile(`(?:\s\S*|\S+)\p{Lu}\S*`) // any capital but the first letter of the text
	firstCapital = regexp.MustCompile(`^\PL*\p{Lu}`)
	notAccent    = regexp.MustCompile(`\P{Mn}+`)
)

func (f *folder) phrases(text string) []phrase {
	normal := Normalize(text)
	accents := notAccent.ReplaceAllString(norm.NFD.String(normal), "")
	names := f.fold(strings.Join(properName.FindAllString(text, -1), " "))
	var phrases []phrase
	for reading := range strings.Lines(f.fold(normal)) {
		p := phrase{accents: accents, names: names, capitalised: firstCapital.MatchString(text)}
		words := strings.Fields(Digits(reading))
		for i, word := range words {
			letter := word == "a" && letterA.MatchString(text)
			article := slices.Contains(articles, word) && !letter
			purchase := p.words == nil && slices.Contains(buying, word)
			droppable := article || purchase
			if droppable && i < len(words)-1 { // a last word always counts: plan a, Heizung an
				continue
			}
			p.words = append(p.words, word)
			p.verbFirst = p.verbFirst || i == 0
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
	// A name has no plural: Lucas is not Luca.
	names := p.names + said.names
	sameWord := func(a, b string) bool {
		isName := strings.Contains(names, " "+a+" ") || strings.Contains(names, " "+b+" ")
		plural := !isName && areForms(a, b, plurals)
		return a == b || plural || areForms(a, b, symbolNames)
	}
	// "Baked bread" reports "Bake bread", but "bake beans" is not "Baked beans".
	bothFirst := p.verbFirst && said.verbFirst
	pastTense := bothFirst && slices.Contains(bases(said.words[0], pastTenses), p.words[0])
	// Most titles start with a capital, so the first of several words is a name only if it was said with one too.
	if bothFirst && p.capitalised && said.capitalised && len(p.words) > 1 {
		names += " " + p.words[0] + " "
	}
	sameStart := pastTense || sameWord(p.words[0], said.words[0])
	return sameStart && slices.EqualFunc(p.words[1:], said.words[1:], sameWord)
}

// areForms reports whether the table makes either word of the other.
func areForms(a, b string, table []ending) bool {
	return slices.Contains(bases(a, table), b) || slices.Contains(bases(b, table), a)
}
