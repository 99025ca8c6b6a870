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

var (
	// fillers are what models and gateways put in an optional argument that they leave unset.
	// They are spelled as JSON, in lower case.
	fillers = []string{`0`, `false`, `{}`, `"none"`, `"null"`, `"undefined"`, `"n/a"`}

	// synonyms are other words for a priority or a status.
	synonyms = map[string]string{
		"medium":  usualPriority,
		"pending": anyOpenStatus, "todo": anyOpenStatus, "incomplete": anyOpenStatus,
		"finished": "completed", "complete": "completed",
		"next": "next_action", "waiting": "waiting_for", "someday": "someday_maybe",
	}

	listSeparator = regexp.MustCompile(`[,，、\n]`)
)

// convert returns an argument's values, each once and in one spelling: none if it is
// absent, and several only for a list. It is not ok if the param does not accept them.
func (p *param) convert(raw jsontext.Value) (values []string, ok bool) {
	if !p.required && slices.Contains(fillers, strings.ToLower(string(raw))) {
		return nil, true
	}
	texts, err := p.split(raw)
	for _, text := range texts {
		value, ok := p.convertText(text)
		if value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
		if !ok || len(values) > maxPhrases {
			return nil, false
		}
	}
	rightCount := len(texts) <= 1 || p.kind == phrases
	return values, err == nil && rightCount
}

// split returns the texts in a number, an array or a string. A list may also come
// inside a string, as JSON or with commas.
func (p *param) split(raw jsontext.Value) (texts []string, err error) {
	if raw.Kind() == '0' {
		return []string{string(raw)}, nil
	}
	if raw.Kind() != '"' {
		var items []item
		err = json.Unmarshal(raw, &items)
		for _, text := range items {
			texts = append(texts, string(text))
		}
		return texts, err
	}
	text, err := jsontext.AppendUnquote(nil, raw)
	switch {
	case p.kind != phrases:
		return []string{string(text)}, err
	case jsontext.Value(text).Kind() == '[':
		return p.split(text)
	}
	return listSeparator.Split(string(text), -1), err
}

// An item of a list is a text, or a number as it was written.
type item string

func (i *item) UnmarshalJSON(raw []byte) error {
	if jsontext.Value(raw).Kind() == '0' {
		*i = item(raw)
		return nil
	}
	return json.Unmarshal(raw, (*string)(i))
}

// convertText returns "" for a text that stands for no value.
func (p *param) convertText(text string) (value string, ok bool) {
	if p.kind != verbatim {
		text = strings.TrimSpace(text)
	}
	switch {
	case botarmy.Blank(text):
		return "", true
	case p.kind == number:
		f, err := strconv.ParseFloat(text, 64)
		n := int(f)
		return strconv.Itoa(n), err == nil && float64(n) == f && 0 <= n && n <= p.most
	case p.choices != nil:
		word := strings.ReplaceAll(strings.ToLower(text), " ", "_")
		if word == "any" || word == "all" {
			return "", true
		}
		word = cmp.Or(synonyms[word], word)
		return word, slices.Contains(p.choices, word)
	}
	return text, p.most == 0 || utf8.RuneCountInString(text) <= p.most
}
