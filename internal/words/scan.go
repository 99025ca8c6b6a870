package words

import (
	"sync"
)

// A relation is all that one word of a task has to do with the query.
type relation struct {
	hits  []hit
	opens bool // a form starts with it, so the next word may finish that form
}

type hit struct {
	term int
	likeness
	shared bool // the word answers this term together with its neighbour
}

// maxRelations bounds the memory of a query, whatever the tasks hold.
const maxRelations = 8192

// relate compares a word with every pattern. Tasks repeat their words, so the
// answers are kept.
func (q *Query) relate(text []byte) relation {
	if r, ok := q.relations[string(text)]; ok {
		return r
	}
	var r relation
	word := string(text)
	plain, stemmed := withoutThousands(word), sync.OnceValue(func() string { return stem(word) })
	for i := range q.patterns {
		p := &q.patterns[i]
		l := p.compare(plain, stemmed)
		for t := p.first; t <= p.last && l != unlike; t++ {
			r.hits = append(r.hits, hit{t, l, p.first != p.last})
		}
		r.opens = r.opens || p.first == p.last && p.continues(word)
	}
	if len(q.relations) == maxRelations {
		clear(q.relations)
	}
	q.relations[word] = r
	return r
}

// A finding is the best answer to one term in a text.
type finding struct {
	likeness
	position int // of the word in the text
	count    int // of the words that answer it so well
}

// scan fills q.found from text, with likenesses of at least the one given.
func (q *Query) scan(text string, least likeness) {
	clear(q.found)
	joined, joinedAt, position := q.joined[:0], 0, -1
	for word, adjacent := range split(q.fold(text)) {
		position++
		opens := false
		if len(joined) > 0 && adjacent && mayJoin(joined, word) { // e-mail answers email
			joined = append(joined, word...)
			r := q.relate(joined)
			for _, h := range r.hits {
				if h.likeness >= inflected && !h.shared {
					q.found[h.term].note(h.likeness, joinedAt)
				}
			}
			opens = r.opens
		}
		if !opens {
			joined = joined[:0]
		}
		if least > similar && !q.initials[word[0]] {
			continue // most words of a description end here
		}
		r := q.relate(word)
		for _, h := range r.hits {
			if h.likeness >= least {
				q.found[h.term].note(h.likeness, position)
			}
		}
		if r.opens && !opens {
			joined, joinedAt = append(joined, word...), position
		}
	}
	q.joined = joined
}

func (f *finding) note(l likeness, position int) {
	if l > f.likeness {
		*f = finding{likeness: l, position: position}
	}
	if l == f.likeness {
		f.count++
	}
}
