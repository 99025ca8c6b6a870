package words

import "strings"

// Text is what a search reads of a task. Description is the person's own text.
type Text struct {
	Title, Context, Description string
	Labels                      []string
}

// A Score orders the answers to one query: higher is better, and 0 is no answer.
// A score above 0 that is not a match is a near miss.
type Score int

// The weight of the start of a word, by where it was found. A whole word counts double.
const (
	similar       Score = 10 // at most, for a word that is only close
	inDescription Score = 12
	inTag         Score = 30
	inTitle       Score = 70

	matched Score = 1 << 24
)

// Match reports whether the task is what was asked for, and no mere near miss.
func (s Score) Match() bool { return s >= matched }

// Rivals reports whether a near miss or candidate is worth offering beside the best one.
func (s Score) Rivals(best Score) bool { return 3*s > 2*best }

// Search scores a task, which matches if it has all the query's key words. Tasks
// that have them in the same fields score the same, so that the caller can put
// open ones first.
func (q *Query) Search(t Text) Score { return q.score(q.searchTerms, t) }

func (q *Query) score(readings [][]term, t Text) Score {
	title := q.folder.fold(t.Title)
	tags := q.folder.fold(t.Context + " " + strings.Join(t.Labels, " "))
	description := "" // it can be long, so it is folded only when needed
	var best Score
	for _, terms := range readings {
		// A query of nothing but punctuation finds only that very title.
		hasAll := len(terms) > 0 || Normalize(t.Title) == q.key
		var score Score
		for _, term := range terms {
			points := max(term.score(title, inTitle), term.score(tags, inTag))
			if points == 0 {
				if description == "" {
					description = q.foldDescription(t.Description)
				}
				points = term.score(description, inDescription)
			}
			if points == 0 {
				hasAll = false
				points = max(term.similarity(title), term.similarity(tags))
			}
			score += points
		}
		if hasAll {
			score += matched
		}
		best = max(best, score)
	}
	if q.all {
		return max(best, matched)
	}
	return best
}

// foldDescription gives no words for a text that has none of the query's.
func (q *Query) foldDescription(text string) string {
	if !q.prefilter.passes(text, q.folder) {
		return " "
	}
	return q.folder.fold(text)
}
