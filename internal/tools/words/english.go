package words

import (
	"regexp"
	"strings"
)

// An ending is how a word ends in its base form, and how it ends when inflected.
type ending struct{ base, inflected string }

// endings reads a table of "base/inflected" pairs.
func endings(table string) []ending {
	var all []ending
	for pair := range strings.FieldsSeq(table) {
		base, inflected, _ := strings.Cut(pair, "/")
		all = append(all, ending{base, inflected})
	}
	return all
}

// In each table, a later ending is more specific than an earlier one.
var (
	plurals = endings(`/s s/ses x/xes ch/ches sh/shes y/ies ay/ays ey/eys oy/oys ato/atoes ango/angoes quiz/quizzes child/children person/people man/men
		foot/feet tooth/teeth mouse/mice knife/knives wife/wives leaf/leaves loaf/loaves lf/lves scarf/scarves`)
	// Past tenses that are also other words, such as saw, left and ground, are left out.
	pastTenses = endings(`/ed e/ed y/ied b/bbed g/gged l/lled m/mmed n/nned p/pped r/rred t/tted
		bring/brought build/built buy/bought catch/caught dig/dug do/did draw/drew drive/drove eat/ate feed/fed find/found
		get/got give/gave go/went hang/hung make/made meet/met pay/paid ring/rang run/ran sell/sold send/sent speak/spoke
		sweep/swept take/took teach/taught tell/told throw/threw write/wrote choose/chose deal/dealt drink/drank freeze/froze
		have/had hold/held keep/kept lend/lent ride/rode spend/spent swim/swam wake/woke`)
	participles = endings(`/ing e/ing b/bbing g/gging m/mming n/nning p/pping t/tting`)
	// A symbol is always a word of its own, so these apply only to whole words.
	symbolNames = endings(`&/and %/percent +/plus #/sharp $/dollar $/dollars €/euro €/euros £/pound £/pounds`)
)

// falseForms matches "base+ending" where the two make an unrelated word.
var falseForms = regexp.MustCompile(`^(` +
	`.?.?\+s|.*s\+s|.*\d.*` + // Mrs, brass, 10ms
	`|(new|good|short|glass|tight|arm|custom|saving|mean|http)\+(s|ses)` +
	`|[^aeiou]*[aeiou][^aeiouwxy]\+(ed|ing)` + // scraped is not from scrap
	`|[^aeiouy]*e*\+(ed|ing)` + // red, seed, thing
	`|.+(eat\+ate|hang\+hung|run\+ran)|(a|o|ra)man\+men` + // mate is not from meat, nor Chung from Chang
	`)$`)

// inflections returns what the endings make of a base form.
func inflections(word string, table []ending) []string {
	var forms []string
	for _, e := range table {
		stem, found := strings.CutSuffix(word, e.base)
		if found && !falseForms.MatchString(word+"+"+e.inflected) {
			forms = append(forms, stem+e.inflected)
		}
	}
	return forms
}

// bases returns the base forms of which word may be an inflection.
func bases(word string, table []ending) []string {
	var forms []string
	for _, e := range table {
		stem, found := strings.CutSuffix(word, e.inflected)
		if found && !falseForms.MatchString(stem+e.base+"+"+e.inflected) {
			forms = append(forms, stem+e.base)
		}
	}
	return forms
}
