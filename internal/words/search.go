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

// What a word is worth, by where it was found.
const (
	wholeWord     Score = 10 // on top of the field's worth
	inDescription Score = 20
	inTag         Score = 40
	inTitle       Score = 80

	matched Score = 1 << 24
)

// Match reports whether the task is what was asked for, and no mere near miss.
func (s Score) Match() bool { return s >= matched }

// Rivals reports whether a near miss or candidate is worth offering beside the best one.
func (s Score) Rivals(best Score) bool { return 3*s > 2*best }

// Search scores a task, which matches if it has all the query's key words. Tasks
// that have them in the same fields score the same, so that the caller can put
// open ones first.
func (q *Query) Search(t Text) Score {
	title := q.fold(t.Title)
	tags := q.fold(t.Context + " " + strings.Join(t.Labels, " "))
	description := "" // it can be long, so it is folded only when needed
	var best Score
	for _, terms := range q.terms {
		score, lacking := Score(0), len(terms) == 0
		for _, term := range terms {
			worth := max(term.worth(title, inTitle), term.worth(tags, inTag))
			if worth == 0 {
				if description == "" {
					description = q.fold(t.Description)
				}
				worth = term.worth(description, inDescription)
			}
			if worth == 0 {
				lacking = true
				worth = term.nearness(title + tags)
			}
			score += worth
		}
		if !lacking {
			score += matched
		}
		best = max(best, score)
	}
	onlyPunctuation := len(q.terms[0]) == 0 && Normalize(t.Title) == q.key
	if q.all || onlyPunctuation {
		return max(best, matched)
	}
	return best
}

// fold returns all the readings of a text, for terms to be looked for in.
func (q *Query) fold(text string) string { return strings.Join(q.folder.readings(text), "") }
