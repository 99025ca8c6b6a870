package words

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gertd/go-pluralize"
	"github.com/kljensen/snowball/english"
)

var (
	// A title need not have these to be completed. The list is short, since each
	// word on it is one that cannot tell two tasks apart.
	titleFillers = strings.Fields("a an the my our your this that some and of to for with at about please um uh")
	// A search can afford to ignore more.
	searchFillers = slices.Concat(titleFillers, strings.Fields(`in on into from by as or re regarding related
		i me we you it its his her their these those is are was were be do does have has need needs should what which there
		any all anything something everything thing things stuff task tasks todo todos`))
	// At the end of a query these are no fillers: plan a, check in, turn it on.
	finalWords = []string{"a", "i", "in", "on"}

	contractions = strings.Fields(`not cannot don't dont doesn't doesnt didn't didnt can't cant won't wont isn't isnt
		aren't wasn't weren't hasn't haven't hadn't couldn't shouldn't wouldn't mustn't needn't`)
	negations = slices.Concat(contractions, strings.Fields("no non never without except nor neither"))
	prefixes  = strings.Fields("anti de ex pre re un")

	calendar = strings.Fields(`monday tuesday wednesday thursday friday saturday sunday
		january february march april may june july august september october november december`)
	// The rules for plurals would pair these with another word: Mrs and Mr, his and their.
	numberless = strings.Fields("mrs ups https ios his their us me he she they them is are does")

	// everything is how a search asks for every task.
	everything = regexp.MustCompile(`^(\*?|all|everything|(all|all the|all my|my) (tasks|to-?dos))$`)

	// wrapping is what people say around a title: "the task called X", "the X task".
	wrapping = regexp.MustCompile(`^(?:(?:the|my|that) )?(?:(?:task|to-?do|reminder)(?::| called| named| titled| about| to) (.+)|(.+) (?:task|to-?do))$`)
	// report is "I paid the rent", if its second group is a past tense.
	report = regexp.MustCompile(`^i(?:'ve| have)?(?: just)? (([a-z]+) .+)$`)
	// These pick a task without naming it: "the first task" is not "First aid course".
	pointers = strings.Fields("first second third last next previous latest newest oldest new old top current other same urgent")
)

// isTitleFiller needs the next word, since "on" matters in "turn on heating" but not in "on Friday".
func isTitleFiller(word, next string) bool {
	switch word {
	case "on", "in":
		return slices.Contains(calendar, next)
	case "do":
		return next == "not"
	}
	return slices.Contains(titleFillers, word)
}

// spellings maps a word to all the ways of writing it: 2 and two, $ and dollars.
var spellings = sync.OnceValue(func() map[string][]string {
	groups := [][]string{contractions, {"$", "dollar", "dollars"}, {"€", "euro", "euros"}, {"£", "pound", "pounds"},
		{"%", "percent"}, {"c++", "cplusplus"}, {"c#", "csharp"}, {"dr", "doctor", "doctors"}}
	index := map[string][]string{}
	for _, group := range append(groups, numbers()...) {
		for _, word := range group {
			index[word] = group
		}
	}
	return index
})

var nouns = sync.OnceValue(pluralize.NewClient)

// forms returns the words that count as the same word: itself, its other
// spellings, and its singular or plural.
func forms(word string) []string {
	if group, ok := spellings()[word]; ok {
		return group
	}
	all := []string{word}
	if len(word) < 2 || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") != "" {
		return all
	}
	for _, other := range []string{nouns().Singular(word), strings.TrimSuffix(word, "s"), nouns().Plural(word), word + "s"} {
		if len(other) > 1 && !slices.Contains(all, other) && (isPluralOf(word, other) || isPluralOf(other, word)) {
			all = append(all, other)
		}
	}
	return all
}

// isPluralOf holds for leaves and both leaf and leave, but not for news and new.
func isPluralOf(plural, singular string) bool {
	if slices.Contains(numberless, plural) {
		return false
	}
	usual := nouns().Singular(plural)
	return usual == singular || usual != plural && nouns().Plural(singular) == plural
}

// isInflected tells when a stem may be compared. Stems alone merge too much,
// such as universe and university.
func isInflected(word string) bool {
	return strings.HasSuffix(word, "ing") || strings.HasSuffix(word, "ed") || irregularVerbs[word] != ""
}

// irregularVerbs holds the past tenses in which people say that a task is done,
// and which no stemmer knows.
var irregularVerbs = map[string]string{
	"bought": "buy", "brought": "bring", "built": "build", "did": "do", "fed": "feed", "found": "find", "gave": "give",
	"got": "get", "hung": "hang", "made": "make", "met": "meet", "paid": "pay", "rang": "ring", "sent": "send", "sold": "sell",
	"spoke": "speak", "swept": "sweep", "threw": "throw", "told": "tell", "took": "take", "went": "go", "wrote": "write",
}

func stem(word string) string { return english.Stem(cmp.Or(irregularVerbs[word], word), true) }

// unwrap returns the title in normalized text, without the words and quotes around it.
func unwrap(text string) string {
	if m := wrapping.FindStringSubmatch(text); m != nil && !slices.Contains(pointers, m[2]) {
		text = m[1] + m[2]
	}
	if m := report.FindStringSubmatch(text); m != nil && isInflected(m[2]) {
		text = m[1]
	}
	return Normalize(strings.Trim(text, `"'`))
}
