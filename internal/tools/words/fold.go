package words

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A folder removes case, accents and punctuation from text. It reuses its buffers,
// and caches each character beyond ASCII, since the Unicode tables are slow.
type folder struct {
	cache        map[rune]character
	plain, words []byte
}

type character struct {
	folded   string
	unspaced bool // of a script that puts no spaces between words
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

// foldCharacters folds each character, and puts a space at both ends and round each
// run of an unspaced script. In the result, only ASCII separates words.
func (f *folder) foldCharacters(text string) []byte {
	out := f.plain[:0]
	out = append(out, ' ')
	unspaced := false
	for _, r := range text {
		if r <= unicode.MaxASCII && !unspaced {
			if 'A' <= r && r <= 'Z' {
				r += 'a' - 'A'
			}
			out = append(out, byte(r))
			continue
		}
		c := f.character(r)
		if c.unspaced != unspaced {
			out = append(out, ' ')
		}
		out = append(out, c.folded...)
		unspaced = c.unspaced
	}
	out = append(out, ' ')
	f.plain = out
	return out
}

func (f *folder) character(r rune) character {
	c, cached := f.cache[r]
	if !cached {
		c = character{foldCharacter(r), unspacedScript.MatchString(string(r))}
		f.cache[r] = c
	}
	return c
}

var (
	// Unicode assigns the length and voicing marks of kana to no one script.
	unspacedScript = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰﾞﾟ\x{3099}\x{309a}]`)
	// ignored holds the accents of Latin and Greek, the vowel points of Hebrew and
	// Arabic, and invisible characters. Other marks, such as the voicing of kana and
	// the vowel signs of Indic scripts, make another word.
	ignored = regexp.MustCompile(`[\x{300}-\x{36f}\x{591}-\x{5bd}\x{5bf}\x{5c1}\x{5c2}\x{64b}-\x{652}\p{Cf}]`)
	// Unicode does not decompose these letters, but people type them without their strokes.
	plainLetters = strings.NewReplacer("ı", "i", "ø", "o", "ł", "l", "đ", "d", "æ", "ae", "œ", "oe", "ё", "е")
)

func foldCharacter(r rune) string {
	plain := plainLetters.Replace(Normalize(string(r)))
	switch {
	case unicode.IsDigit(r): // every script has its ten digits in a row
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return string('0' + (r-zero)%10)
	case unicode.IsSpace(r):
		return " "
	case isASCII(plain), unicode.Is(unicode.Cyrillic, r): // й is a letter, not и with an accent
		return plain
	case unicode.In(r, unicode.S, unicode.No): // an emoji is a word, and 10² is not 102
		return "_" + plain + "_"
	case unicode.IsPunct(r):
		return " "
	}
	return ignored.ReplaceAllString(norm.NFD.String(plain), "")
}
