package words

import "slices"

// A token is a word, with what the words before it make of it.
type token struct {
	word      string
	adjacent  bool // one character parts it from the word before
	prefixed  bool // as wife is in ex-wife
	negated   bool
	direction int // 1 after "to", -1 after "from"
}

func (f *folder) tokens(text string) []token {
	var tokens []token
	var previous token
	for word, adjacent := range split(f.fold(text)) {
		t := previous
		t.word, t.adjacent = string(word), adjacent
		t.prefixed = adjacent && slices.Contains(prefixes, previous.word)
		numbered := previous.word == "no" && isDigit(word[0]) // No. 42
		t.negated = t.negated || slices.Contains(negations, previous.word) && !numbered
		switch previous.word {
		case "to", "into", "for":
			t.direction = 1
		case "forget": // "don't forget to call" means "call"
			t.negated = false
		case "from":
			t.direction = -1
		}
		tokens, previous = append(tokens, t), t
	}
	return tokens
}
