package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A folder removes case, accents and typography from text. It reuses its
// buffer, and asks the Unicode tables about each character only once.
type folder struct {
	buffer []byte
	known  map[rune]folded
}

type folded struct {
	text     string
	unspaced bool // of a script that puts no spaces between words
}

// fold returns text that is valid until the next call. Every byte in it that is
// not ASCII belongs to a word.
func (f *folder) fold(s string) []byte {
	out, unspaced := f.buffer[:0], false
	for _, r := range s {
		if r < utf8.RuneSelf && !unspaced {
			out = append(out, lowerASCII[r])
			continue
		}
		c := f.character(r)
		if c.text != "" && c.unspaced != unspaced {
			out, unspaced = append(out, ' '), c.unspaced
		}
		out = append(out, c.text...)
	}
	f.buffer = out
	return out
}

func (f *folder) character(r rune) folded {
	c, ok := f.known[r]
	if !ok {
		if f.known == nil {
			f.known = map[rune]folded{}
		}
		c = folded{foldCharacter(r), isUnspaced(r)}
		f.known[r] = c
	}
	return c
}

// Unicode does not decompose these letters, but people type them without their strokes.
var plainLetters = strings.NewReplacer("ı", "i", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "ħ", "h", "æ", "ae", "œ", "oe", "þ", "th")

func foldCharacter(r rune) string {
	if r = plainVariant(r); r < 0 {
		return ""
	}
	text := plainLetters.Replace(cases.Fold().String(norm.NFKD.String(string(r))))
	text = strings.Map(func(r rune) rune {
		switch r = plainVariant(r); {
		case r < utf8.RuneSelf:
			return r
		case unicode.In(r, accents, unicode.Cf):
			return -1
		case unicode.In(r, unicode.P, unicode.Z, unicode.Cc):
			return ' '
		}
		return r
	}, text)
	if r >= utf8.RuneSelf && unicode.In(r, unicode.S, unicode.No) && text != "+" {
		return " " + text + " " // so 10² is not 102, and an emoji is a word
	}
	return text
}

// accents are the marks that people leave out: those of Latin, Greek and
// Cyrillic, and the vowel points of Hebrew and Arabic. The voicing marks of
// kana and the vowel signs of Indic scripts make another word, and stay.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1},
	{Lo: 0x0591, Hi: 0x05bd, Stride: 1},
	{Lo: 0x05bf, Hi: 0x05bf, Stride: 1},
	{Lo: 0x05c1, Hi: 0x05c2, Stride: 1},
	{Lo: 0x064b, Hi: 0x065f, Stride: 1},
}}

func isUnspaced(r rune) bool {
	const kanaMarks = "\u3099\u309aーｰﾞﾟ" // Unicode assigns them to no one script
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar) ||
		strings.ContainsRune(kanaMarks, r)
}

var lowerASCII, inWord = func() (lower [utf8.RuneSelf]byte, word [256]bool) {
	for c := range rune(len(lower)) {
		lower[c] = byte(unicode.ToLower(c))
	}
	for c := range rune(len(word)) {
		word[c] = c >= utf8.RuneSelf || unicode.IsLetter(c) || unicode.IsDigit(c)
	}
	return lower, word
}()
