package callers

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"aipibridge/internal/access"
)

// Words that stand for sets of tools.
var toolWords = map[string]access.Set{"all": access.All, "read-only": access.ReadOnly}

// quote shows only the start of a value that is long enough to be a secret, pasted in the wrong place.
func quote(value string) string {
	if len(value) >= 20 {
		return fmt.Sprintf("%.8q...", value)
	}
	return strconv.Quote(value)
}

// ParseTools reads tool names and the words all and read-only, as people list them.
func ParseTools(typed ...string) (access.Set, error) {
	var set access.Set
	list := strings.ToLower(strings.Join(typed, " "))
	for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		some := toolWords[name] | access.Named(name)
		if some == 0 {
			return 0, fmt.Errorf("no tool is named %s: choose from %s, read-only or all", quote(name), strings.Join(access.All.Names(), ", "))
		}
		set |= some
	}
	return set, nil
}

// ToolWords is the shortest list that ParseTools reads as set.
func ToolWords(set access.Set) []string {
	for word, meant := range toolWords {
		if set == meant {
			return []string{word}
		}
	}
	return set.Names()
}

func readTools(node *yaml.Node) (access.Set, error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var names []string
	for _, item := range items {
		name, err := readText(item)
		if err != nil {
			return 0, err
		}
		names = append(names, name)
	}
	return ParseTools(names...)
}

func readText(node *yaml.Node) (string, error) {
	text := strings.Trim(strings.TrimSpace(node.Value), "“”‘’") // YAML knows only straight quotes
	if isNull(node) || text == "" {
		return "", errors.New("a single value is missing here")
	}
	return text, nil
}

func readSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on":
		return true, nil
	case "false", "no", "n", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", quote(text))
}

// SetLimit sets the limit with this key of the file, from a value as it is typed there.
func (c *Caller) SetLimit(key, typed string) (err error) {
	own := &c.Overrides
	switch key {
	case "rate_limit":
		own.Rate, err = readLimit(key, typed, parseCount, 1, access.MaxCount)
	case "write_limit":
		own.Writes, err = readLimit(key, typed, parseCount, 1, access.MaxCount)
	case "max_calls":
		own.Calls, err = readLimit(key, typed, parseCount, 1, access.MaxCount)
	case "max_sessions":
		own.Sessions, err = readLimit(key, typed, parseCount, 1, access.MaxCount)
	case "max_result_bytes":
		own.ResultBytes, err = readLimit(key, typed, parseCount, access.MinResultBytes, access.MaxResultBytes)
	case "timeout":
		own.Timeout, err = readLimit(key, typed, ParseSpan, access.MinTimeout, access.MaxTimeout)
	default:
		err = unknownKey(key, "tools, credentials, text_only and the limits that `aipi-bridge token set --help` lists")
	}
	return err
}

// readLimit reads a value within a range, or the word default, which is zero.
func readLimit[T int | time.Duration](key, typed string, parse func(string) (T, error), least, most T) (T, error) {
	typed = strings.TrimSpace(typed)
	if strings.EqualFold(typed, "default") {
		return 0, nil
	}
	value, err := parse(typed)
	inRange := least <= value && value <= most
	if err == nil && !inRange {
		err = fmt.Errorf("%s is %v: set it between %v and %v", key, value, least, most)
	}
	return value, err
}

func parseCount(typed string) (int, error) {
	count, err := strconv.Atoi(typed)
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole number, such as 20, or the word default", quote(typed))
	}
	return count, nil
}

func readHash(text string) (ID, error) {
	hash, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(hash) != len(ID{}) {
		return ID{}, errors.New("this must be the secret's SHA-256 as 64 hexadecimal digits, not the secret: `aipi-bridge token new` writes it")
	}
	return ID(hash), nil
}
