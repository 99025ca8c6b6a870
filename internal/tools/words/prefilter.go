package words

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A prefilter tells in one pass, with no copying, that a text has none of a query's words.
// Most descriptions have none, and folding them would take three times as long.
// It is the shift-and algorithm: each byte of each word has one bit of a uint64.
type prefilter struct {
	bitsOf      [256]uint64
	first, last uint64 // the bits of the words' first and last bytes
	passesAll   bool
}

var firstWord = regexp.MustCompile(`[a-z\d[:^ascii:]]+`)

func newPrefilter(terms []term) (p prefilter) {
	var forms, words []string
	for _, t := range terms {
		forms = append(forms, t.forms...)
	}
	slices.Sort(forms)
	for _, form := range forms {
		word := firstWord.FindString(form)
		if words == nil || !strings.HasPrefix(word, words[len(words)-1]) { // whatever has "gates" has "gate"
			words = append(words, word)
		}
	}
	bit := uint64(1)
	for _, word := range words {
		word = word[:min(len(word), 63/len(words))]
		p.passesAll = p.passesAll || word == ""
		p.first |= bit
		for _, c := range []byte(word) {
			p.bitsOf[c] |= bit
			bit <<= 1
		}
		p.last |= bit >> 1
	}
	copy(p.bitsOf['A':'Z'+1], p.bitsOf['a':])
	return p
}

// passes reports whether the text may have one of the words. It skips punctuation, as in e-mail.
func (p *prefilter) passes(text string, f *folder) bool {
	var state, seen uint64
	step := func(c byte) {
		if !punctuation[c] {
			state = (state<<1 | p.first) & p.bitsOf[c]
			seen |= state
		}
	}
	for _, r := range text {
		if r < utf8.RuneSelf {
			step(byte(r))
		} else {
			for _, c := range []byte(f.character(r).folded) {
				step(c)
			}
		}
		if seen&p.last != 0 {
			return true
		}
	}
	return p.passesAll
}
