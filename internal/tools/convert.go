package tools

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/botarmy"
)

// unreadable is a value that no param allows.
var unreadable = value{given: true, number: -1}

// convert takes a value as models and gateways send it, where it has one reading.
func (p *param) convert(raw jsontext.Value) value {
	if raw.Kind() == '[' {
		var items []jsontext.Value
		switch err := json.Unmarshal(raw, &items); {
		case err != nil:
			return unreadable
		case p.kind == phrases:
			return convertList(items)
		case len(items) == 0:
			return value{}
		case len(items) == 1 && items[0].Kind() != '[':
			raw = items[0]
		}
	}
	text, isText := textOf(raw)
	trimmed := strings.TrimSpace(text)
	switch {
	case !p.required && p.isFiller(raw, trimmed):
		return value{}
	case !isText:
		return unreadable
	case botarmy.Blank(text) && !holdsNUL(text):
		return value{}
	case p.kind == verbatim:
		return value{given: true, text: text}
	case p.kind == number:
		n, err := strconv.ParseFloat(trimmed, 64)
		if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
			return unreadable
		}
		return value{given: n != 0, number: int(n)}
	case p.kind == phrases && trimmed[0] == '[' && jsontext.Value(trimmed).IsValid():
		return p.convert(jsontext.Value(trimmed))
	case p.kind == phrases:
		return splitList(trimmed)
	case p.choices != nil:
		word := asChoice.Replace(strings.ToLower(strings.TrimLeft(trimmed, "@#")))
		return value{given: true, text: cmp.Or(p.synonyms[word], word)}
	}
	return value{given: true, text: trimmed}
}

var asChoice = strings.NewReplacer(" ", "_", "-", "_")

// isFiller reports whether a value is what gets put in an optional argument that is not set.
func (p *param) isFiller(raw jsontext.Value, text string) bool {
	const longestFiller = len("unspecified")
	switch kind := raw.Kind(); {
	case kind == 'f':
		return true
	case kind == '{':
		return strings.TrimSpace(string(raw[1:len(raw)-1])) == ""
	case kind == '0':
		return strings.Trim(text, "0.") == ""
	case len(text) > longestFiller:
		return false
	}
	switch strings.ToLower(text) {
	case "null", "none", "nil", "undefined", "n/a", "[]", "{}", `""`, "''", "<nil>":
		return true
	case "any", "all", "*", "default", "unset", "unspecified", "false", "0": // a new task's text could be one of these
		return p.isFilter || p.choices != nil || p.kind == day
	}
	return false
}

// convertList takes an array's items as they are.
func convertList(items []jsontext.Value) value {
	if len(items) > maxPhrases {
		return unreadable
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var isText bool
		if texts[i], isText = textOf(item); !isText {
			return unreadable
		}
	}
	return listOf(texts)
}

// listItem is a quoted text, or whatever comes before the next separator or #tag.
var listItem = regexp.MustCompile(`"([^"]*)"|'([^']*)'|“([^”]*)”|` +
	`([^\s,;|，、；](?:[^\s,;|，、；]|[ \t]+[^\s,;|，、；#@])*)`)

// splitList reads a list that was written as one text: a, b or ['a', 'b'] or #a #b, or one to a line.
func splitList(text string) value {
	for _, brackets := range []string{"[]", "()", "{}"} {
		if last := len(text) - 1; text[0] == brackets[0] && strings.IndexByte(text, brackets[1]) == last {
			text = text[1:last]
			break
		}
	}
	items := listItem.FindAllStringSubmatch(text, maxPhrases+1)
	if len(items) > maxPhrases {
		return unreadable
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = strings.TrimPrefix(strings.TrimPrefix(cmp.Or(item[1:]...), "- "), "* ")
	}
	return listOf(texts)
}

func listOf(texts []string) value {
	var list []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" && !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return value{given: list != nil, list: list}
}

// textOf reads a string, a number as it was spelled, or null as nothing.
func textOf(raw jsontext.Value) (text string, isText bool) {
	switch raw.Kind() {
	case 'n':
		return "", true
	case '0':
		return string(raw), true
	}
	unquoted, err := jsontext.AppendUnquote(nil, raw)
	return string(unquoted), err == nil
}
