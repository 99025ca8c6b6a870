package words

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	cardinals = strings.Fields(`zero one two three four five six seven eight nine ten
		eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen`)
	ordinals = strings.Fields(`zeroth first second third fourth fifth sixth seventh eighth ninth tenth
		eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth`)
	tens = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
)

// numbers lists the spellings of each number below 100, with its digits first.
func numbers() (groups [][]string) {
	add := func(n int, cardinal, ordinal string) {
		digits := strconv.Itoa(n)
		for _, group := range [][]string{{digits, cardinal}, {digits + ordinal[len(ordinal)-2:], ordinal}} {
			if strings.Contains(cardinal, "-") {
				group = append(group, strings.Replace(group[1], "-", " ", 1))
			}
			groups = append(groups, group)
		}
	}
	for n := range cardinals {
		add(n, cardinals[n], ordinals[n])
	}
	for i, name := range tens {
		n := 20 + 10*i
		add(n, name, strings.TrimSuffix(name, "y")+"ieth")
		for unit := 1; unit < 10; unit++ {
			add(n+unit, name+"-"+cardinals[unit], name+"-"+ordinals[unit])
		}
	}
	return groups
}

// endOfNumber extends a word such as twenty over the unit that follows it, so
// that twenty-one is neither twenty nor one.
func endOfNumber(text []byte, start, end int) int {
	if text[end-1] != 'y' || at(text, end) != '-' && at(text, end) != ' ' || !slices.Contains(tens, string(text[start:end])) {
		return end
	}
	for _, unit := range slices.Concat(cardinals[1:10], ordinals[1:10]) {
		if next := end + 1 + len(unit); next <= len(text) && bytes.HasSuffix(text[:next], []byte(unit)) && !inWord[at(text, next)] {
			return next
		}
	}
	return end
}

var pairOfWords, oneWord = regexp.MustCompile(`[a-z]+ty[ -][a-z]+`), regexp.MustCompile(`[a-z]+`)

// Digits rewrites the numbers below 100 in lower-case text: "the twenty-first
// at three" becomes "the 21st at 3".
func Digits(text string) string {
	digits := func(name string) string {
		if group := spellings()[name]; group != nil && isDigit(group[0][0]) {
			return group[0]
		}
		return name
	}
	return oneWord.ReplaceAllStringFunc(pairOfWords.ReplaceAllStringFunc(text, digits), digits)
}
