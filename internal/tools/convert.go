package tools

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/botarmy"
)

// fillers are what models and gateways put in an optional argument that they leave unset.
// They are spelled as JSON, in lower case.
var fillers = []string{`0`, `false`, `[]`, `{}`, `"none"`, `"null"`, `"undefined"`, `"n/a"`}

var listSeparator = regexp.MustCompile(`[,，、\n]`)

// convert reads a value that has one reading. It is not ok if the param does not accept it.
func (p *param) convert(raw jsontext.Value) (v value, ok bool) {
	if !p.required && slices.Contains(fillers, strings.ToLower(string(raw))) {
		return value{}, true
	}
	switch raw.Kind() {
	case '"':
		text, err := jsontext.AppendUnquote(nil, raw)
		v, ok = p.convertText(string(text))
		return v, ok && err == nil
	case '0':
		return p.convertText(string(raw))
	case '[':
		var texts []string
		if json.Unmarshal(raw, &texts) != nil {
			return value{}, false
		}
		return p.convertList(texts)
	}
	return value{}, raw.Kind() == 'n'
}

func (p *param) convertText(text string) (v value, ok bool) {
	if p.kind != verbatim {
		text = strings.TrimSpace(text)
	}
	switch {
	case botarmy.Blank(text):
		return value{}, true
	case p.kind == number:
		f, err := strconv.ParseFloat(text, 64)
		n := int(f)
		if err != nil || float64(n) != f {
			return value{}, false
		}
		inRange := n >= p.least && n <= p.most
		return value{given: n != 0, number: n}, inRange || n == 0
	case p.kind == phrases && text[0] == '[':
		return p.convert(jsontext.Value(text))
	case p.kind == phrases:
		return p.convertList(listSeparator.Split(text, -1))
	case p.choices != nil:
		word := strings.ReplaceAll(strings.ToLower(text), " ", "_")
		word = cmp.Or(p.synonyms[word], word)
		if word == "any" || word == "all" {
			return value{}, true
		}
		return value{given: true, text: word}, slices.Contains(p.choices, word)
	}
	return value{given: true, text: text}, p.fits(text)
}

// convertList leaves out blank and repeated texts. Where no list is expected, a list of one stands for its item.
func (p *param) convertList(texts []string) (v value, ok bool) {
	if p.kind != phrases && len(texts) == 1 {
		return p.convertText(texts[0])
	}
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if text != "" && !slices.Contains(v.list, text) {
			v.list = append(v.list, text)
			v.given = true
		}
		if len(v.list) > maxPhrases || !p.fits(text) {
			return value{}, false
		}
	}
	return v, p.kind == phrases
}

func (p *param) fits(text string) bool { return p.most == 0 || utf8.RuneCountInString(text) <= p.most }
