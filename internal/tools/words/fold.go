package words

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A folder removes case, accents and punctuation from text. It reuses its buffers,
// and caches each character beyond ASCII, since the Unicode tables are slow.
type folder struct {
	cache        map[rune]character
	plain, words []byte
}

func newFolder() *folder { return &folder{cache: map[rune]character{}} }

// innerMark stands for punctuation inside a word, as in Wi-Fi, Ann's and U.S.A.
const innerMark = "\x00"

// fold returns the words of text, each between spaces. Text with punctuation inside
// a word has two readings, which get a line each: "wi fi" and "wifi".
//
// Punctuation that carries meaning stays. That in 1.5, 3:30 and 5" is part of the
// number. A symbol, or the sign of -5, is a word of its own.
func (f *folder) fold(text string) string {
	plain := f.foldCharacters(text)
	out := f.words[:0]
	start := 0 // of what is yet to be copied
	for i, c := range plain {
		if !punctuation[c] {
			continue
		}
		out = append(out, plain[start:i]...)
		start = i + 1
		before, after := plain[i-1], plain[i+1]
		switch {
		case isSymbol(before, c, after):
			out = append(out, ' ', c, ' ')
		case c > ' ' && inNumber(before, c, after):
			out = append(out, c)
		case strings.IndexByte("-'.", c) >= 0 && inWord(before) && inWord(after):
			out = append(out, innerMark...)
		default:
			out = append(out, ' ')
		}
	}
	out = append(out, plain[start:]...)
	f.words = out
	words := string(out)
	if !strings.Contains(words, innerMark) {
		return words
	}
	return strings.ReplaceAll(words, innerMark, " ") + "\n" + strings.ReplaceAll(words, innerMark, "")
}

// punctuation is a table because a search asks it of every byte of every description.
var punctuation = func() (table [256]bool) {
	for c := range byte(utf8.RuneSelf) {
		table[c] = !inWord(c) && c != ' '
	}
	return table
}()

func isSymbol(before, c, after byte) bool {
	switch c {
	case '#': // C#, but not #42
		return inWord(before)
	case '-':
		return !inWord(before) && after != ' ' && !isLetter(after)
	}
	return strings.IndexByte("$%&+<=>", c) >= 0
}

func inNumber(before, c, after byte) bool {
	if isDigit(before) {
		return isDigit(after) || c == '\'' || c == '"'
	}
	return c == '.' && isDigit(after) && !inWord(before)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isLetter is for folded text, in which every byte beyond ASCII is part of a word.
func isLetter(c byte) bool { return c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) }

func inWord(c byte) bool { return isLetter(c) || isDigit(c) }
