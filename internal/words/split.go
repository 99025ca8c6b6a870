package words

import (
	"bytes"
	"iter"
)

// split yields the words of folded text. Punctuation separates words, except
// where it is part of one: 1.5, 3:30, -5, c++, c# and don't. A possessive 's is
// dropped, and $ and % are words. With each word comes whether only one
// character parts it from the word before.
func split(text []byte) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for i, end := 0, 0; i < len(text); {
			start, c := i, text[i]
			i++
			switch {
			case inWord[c], (c == '-' || c == '.') && isDigit(at(text, i)) && at(text, start-1) == ' ':
				i = endOfNumber(text, start, endOfWord(text, i))
			case c != '$' && c != '%':
				continue
			}
			if !yield(text[start:i], start == end+1) {
				return
			}
			if end = i; isEnding(text, i, 's') {
				i += len("'s")
			}
		}
	}
}

func endOfWord(text []byte, i int) int {
	for ; i < len(text); i++ {
		c := text[i]
		if inWord[c] {
			continue
		}
		switch c {
		case '.', ',', ':', '/':
			if isDigit(text[i-1]) && isDigit(at(text, i+1)) {
				continue
			}
		case '\'':
			if isEnding(text, i, 't') {
				continue
			}
		case '+', '#':
			if bytes.HasPrefix(text[i:], []byte("++")) {
				return i + 2
			}
			if !inWord[at(text, i+1)] {
				return i + 1
			}
		}
		break
	}
	return i
}

// isEnding reports whether an apostrophe and one letter end a word at i.
func isEnding(text []byte, i int, letter byte) bool {
	return at(text, i) == '\'' && at(text, i+1) == letter && !inWord[at(text, i+2)]
}

// at reads text as if spaces surrounded it.
func at(text []byte, i int) byte {
	if i < 0 || i >= len(text) {
		return ' '
	}
	return text[i]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// joinsNumbers reports whether writing two words as one would make another number.
func joinsNumbers[T string | []byte](left, right T) bool {
	return len(left) > 0 && isDigit(left[len(left)-1]) && isDigit(right[0])
}

// mayJoin reports whether neighbours can be read as one word. A letter joins
// only an abbreviation: u s a is usa, but plan e is no plane.
func mayJoin[T string | []byte](left, right T) bool {
	return !joinsNumbers(left, right) && (len(right) > 1 || len(left) < 3 || isDigit(right[0]))
}
