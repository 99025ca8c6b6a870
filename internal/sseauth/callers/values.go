package callers

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"aipibridge/internal/access"

	"go.yaml.in/yaml/v3"
)

// Words that stand for values.
const (
	allTools      = "all"
	readOnlyTools = "read-only"
	useDefault    = "default"
	never         = "never"
)

// ParseTools reads tool names and the words all and read-only, as people list them.
func ParseTools(typed ...string) (access.Set, error) {
	var set access.Set
	for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(typed, " "), ",", " ")) {
		switch strings.ToLower(name) {
		case allTools:
			set |= access.All
		case readOnlyTools:
			set |= access.ReadOnly
		default:
			one := access.Named(strings.ToLower(name))
			if one == 0 {
				return 0, fmt.Errorf("no tool is named %q: choose from %s, %s or %s", redact(name), strings.Join(access.All.Names(), ", "), readOnlyTools, allTools)
			}
			set |= one
		}
	}
	return set, nil
}

// ToolWords is the shortest list that ParseTools reads as set.
func ToolWords(set access.Set) []string {
	switch set {
	case access.All:
		return []string{allTools}
	case access.ReadOnly:
		return []string{readOnlyTools}
	}
	return set.Names()
}

func readTools(n *yaml.Node) (access.Set, error) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	const most = 16 // an alias may repeat the list for every caller
	if len(items) > most {
		return 0, fmt.Errorf("the list of tools has more than %d entries", most)
	}
	var set access.Set
	for _, item := range items {
		text, textErr := readText(item)
		some, err := ParseTools(text)
		if err := cmp.Or(textErr, err); err != nil {
			return 0, located(item, err)
		}
		set |= some
	}
	return set, nil
}

func readText(n *yaml.Node) (string, error) {
	const most = 1024
	n = resolve(n)
	text := strings.Trim(strings.TrimSpace(n.Value), "“”‘’") // YAML knows only straight quotes
	switch {
	case n.Kind != yaml.ScalarNode || isNull(n) || text == "":
		return "", errors.New("a single value is missing here")
	case len(text) > most:
		return "", fmt.Errorf("this value is longer than %d bytes", most)
	}
	return text, nil
}

func readSwitch(n *yaml.Node) (on bool, err error) {
	word := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(n.Value)}
	if isNull(&word) || word.Decode(&on) != nil {
		return false, fmt.Errorf("%.20q is neither true nor false", redact(n.Value))
	}
	return on, nil
}

// ParseLimit reads a value within the limit's range, or the word default, which is zero.
func ParseLimit(limit access.Limit, typed string) (int64, error) {
	typed = redact(strings.TrimSpace(typed))
	if strings.EqualFold(typed, useDefault) {
		return 0, nil
	}
	if limit.IsDuration {
		span, err := ParseSpan(typed)
		return int64(span), cmp.Or(err, limit.Check(limit.Key, int64(span)))
	}
	value, err := strconv.ParseInt(typed, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.20q is not a whole number, such as 20, or the word %s", typed, useDefault)
	}
	return value, limit.Check(limit.Key, value)
}

// ParseSpan reads a length of time such as 8s, 1h30m or 90d.
func ParseSpan(typed string) (time.Duration, error) {
	text := strings.ToLower(strings.ReplaceAll(typed, " ", ""))
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	} else if span, err := time.ParseDuration(text); err == nil && span >= 0 {
		return span, nil
	}
	return 0, fmt.Errorf("%.20q is not a length of time: give a number and its unit, such as 8s, 30m, 12h or 90d", typed)
}

// ParseExpiry reads a length of time from now, a time to come, or "never", which is zero.
func ParseExpiry(typed string, now time.Time) (time.Time, error) {
	if strings.EqualFold(strings.TrimSpace(typed), never) {
		return time.Time{}, nil
	}
	end, err := readTime(scalar(typed))
	if span, spanErr := ParseSpan(typed); spanErr == nil {
		end = now.Add(span)
	} else if err != nil {
		return end, fmt.Errorf("%.40q is not a length of time such as 12h or 90d, a date such as 2027-03-31, or never", typed)
	}
	if end.Sub(now) < time.Second {
		return end, fmt.Errorf("%.40q is not in the future: for no expiry, say never", typed)
	}
	return end, nil
}

func readExpiry(n *yaml.Node) (time.Time, error) {
	if strings.EqualFold(n.Value, never) {
		return time.Time{}, nil
	}
	return readTime(n)
}

// As `date` prints it. The YAML library takes a zone only after a T, and only with its colon.
var zonedTime = regexp.MustCompile(`^([\d-]+)[ T]([\d:.]+) ?([+-]\d\d):?(\d\d)$`)

// Other dates with one reading. 03/04/2027 has two.
var dateLayouts = []string{"2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}

// readTime also takes what YAML takes for a time, quoted or not. With no zone it is UTC.
func readTime(n *yaml.Node) (time.Time, error) {
	for _, layout := range dateLayouts {
		if day, err := time.Parse(layout, strings.TrimSpace(n.Value)); err == nil && day.Unix() > 0 {
			return day, nil
		}
	}
	var t time.Time
	text := strings.Replace(strings.TrimSpace(n.Value), "Z", "+00:00", 1)
	unquoted := yaml.Node{Kind: yaml.ScalarNode, Value: zonedTime.ReplaceAllString(text, "${1}T$2$3:$4")}
	if err := unquoted.Decode(&t); err != nil || t.Unix() <= 0 {
		return t, fmt.Errorf("%.40q is not a time such as 2027-03-31 or 2027-03-31T12:00:00Z", n.Value)
	}
	return t.UTC(), nil
}

func readHash(n *yaml.Node) ([sha256.Size]byte, error) {
	hash, err := hex.DecodeString(strings.TrimSpace(n.Value))
	if err != nil || len(hash) != sha256.Size {
		return [sha256.Size]byte{}, errors.New("this must be the secret's SHA-256 as 64 hexadecimal digits, not the secret: `bridge token new` writes it")
	}
	return [sha256.Size]byte(hash), nil
}
