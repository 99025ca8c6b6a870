package words

import (
	"slices"
	"strings"
)

// similarity says how close a text comes to a term that it lacks, from 0 to similar.
// In a script without spaces, a third of the term's characters will do.
func (t *term) similarity(text string) Score {
	if t.unspaced {
		characters := []rune(t.word)
		shared := slices.DeleteFunc([]rune(t.word), func(r rune) bool { return !strings.ContainsRune(text, r) })
		return partialScore(len(shared), len(characters), 1)
	}
	var best Score
	for word := range strings.SplitSeq(text, " ") {
		best = max(best, wordSimilarity(t.word, word))
	}
	return best
}

// wordSimilarity needs one word to be inside the other, or two thirds of them to
// agree, counted from both ends. It compares bytes, so it works in any script.
func wordSimilarity(a, b string) Score {
	const shortest = 4
	if len(a) > len(b) {
		return wordSimilarity(b, a)
	}
	if len(a) >= shortest && strings.Contains(b, a) {
		return similar / 2
	}
	var prefix, suffix int
	for prefix < len(a) && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < len(a) && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return partialScore(prefix+suffix, max(len(b), shortest), 2)
}

// partialScore rates part of a word, or gives 0 for less than so many thirds of it.
func partialScore(part, whole, thirds int) Score {
	if 3*part < thirds*whole {
		return 0
	}
	return similar * Score(part) / Score(whole)
}
