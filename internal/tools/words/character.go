package words

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

type character struct {
	folded   string
	unspaced bool // of a script that puts no spaces between words
}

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
