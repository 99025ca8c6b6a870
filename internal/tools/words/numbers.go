package words

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// numbers maps the name of each number below 100 to its digits: "twenty first" to "21st".
var numbers = func() map[string]string {
	small := endings(`zero/zeroth one/first two/second three/third four/fourth five/fifth six/sixth seven/seventh eight/eighth
		nine/ninth ten/tenth eleven/eleventh twelve/twelfth thirteen/thirteenth fourteen/fourteenth fifteen/fifteenth
		sixteen/sixteenth seventeen/seventeenth eighteen/eighteenth nineteen/nineteenth`)
	tens := endings(`twenty/twentieth thirty/thirtieth forty/fortieth fifty/fiftieth sixty/sixtieth seventy/seventieth
		eighty/eightieth ninety/ninetieth`)
	names := small
	for _, ten := range tens {
		names = append(names, ten)
		for _, unit := range small[1:10] {
			names = append(names, ending{ten.base + " " + unit.base, ten.base + " " + unit.inflected})
		}
	}
	digits := map[string]string{}
	for n, name := range names {
		cardinal, ordinal := name.base, name.inflected
		digits[cardinal] = strconv.Itoa(n)
		digits[ordinal] = strconv.Itoa(n) + ordinal[len(ordinal)-2:]
	}
	return digits
}()

var twoWords, oneWord = regexp.MustCompile(`[a-z]+ty[ -][a-z]+`), regexp.MustCompile(`[\pL\d]+`)

// Digits rewrites the numbers below 100 in lower-case text: "the twenty-first
// at three" becomes "the 21st at 3".
func Digits(text string) string {
	digits := func(name string) string { return cmp.Or(numbers[strings.ReplaceAll(name, "-", " ")], name) }
	return oneWord.ReplaceAllStringFunc(twoWords.ReplaceAllStringFunc(text, digits), digits)
}
