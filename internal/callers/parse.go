package callers

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"aipibridge/internal/quota"
	"aipibridge/internal/tools"
)

const formatVersion = "1"

// Words that stand for several tools.
const (
	allTools      = "all"
	readOnlyTools = "read-only"
)

// Parse reads the text of a callers file. An error names the line at fault.
func Parse(text []byte) ([]Caller, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	return doc.callers, nil
}

// A document is a valid file, as values and as the tree that keeps its comments.
type document struct {
	tree    yaml.Node
	callers []Caller
	names   map[string]int // lower-case name to line
	ids     map[[sha256.Size]byte]int
}

func parseDocument(text []byte) (*document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	if err != nil {
		return nil, err
	}
	// The YAML library doubles the line breaks of comments that end in CRLF.
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
	doc := &document{names: map[string]int{}, ids: map[[sha256.Size]byte]int{}}
	if err := decoder.Decode(&doc.tree); errors.Is(err, io.EOF) {
		return nil, errEmpty
	} else if err != nil {
		return nil, syntaxError(err)
	}
	var more yaml.Node
	if err := decoder.Decode(&more); err == nil {
		return nil, errorAt(&more, "a second YAML document starts here: remove the ---")
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxError(err)
	}
	return doc, doc.readRoot(doc.tree.Content[0])
}

var errEmpty = errors.New("the file is empty: add a caller with `bridge token new NAME`")

func syntaxError(err error) error {
	return fmt.Errorf("%s (YAML is indented with spaces, and a colon is followed by one)",
		redact(strings.TrimPrefix(err.Error(), "yaml: ")))
}

func (d *document) readRoot(root *yaml.Node) error {
	// The version comes first: a later format's keys are not typos.
	_, version := entry(root, "version")
	if version == nil {
		return errorAt(root, "the file must start with `version: %s`", formatVersion)
	}
	if version.Value != formatVersion {
		return errorAt(version, "this bridge reads format version %s, not %.20q: upgrade it", formatVersion, version.Value)
	}
	return readFields(root, []field{
		{"version", func(*yaml.Node) error { return nil }},
		{"callers", func(n *yaml.Node) error { return eachEntry(n, d.readCaller) }},
	})
}

func (d *document) readCaller(name, body *yaml.Node) error {
	if err := checkName(name.Value); err != nil {
		return err
	}
	if line, taken := d.names[strings.ToLower(name.Value)]; taken {
		return fmt.Errorf("the caller %s is already on line %d", name.Value, line)
	}
	d.names[strings.ToLower(name.Value)] = name.Line

	c := Caller{Name: name.Value}
	limit := func(read func(*yaml.Node) error) func(*yaml.Node) error {
		return func(n *yaml.Node) error { return cmp.Or(read(n), checkOverrides(c)) }
	}
	err := readFields(body, []field{
		{"tools", into(&c.Tools, readTools)},
		{"credentials", into(&c.Credentials, d.readCredentials)},
		{"rate_limit", limit(into(&c.Overrides.Rate, readCount))},
		{"write_limit", limit(into(&c.Overrides.Writes, readCount))},
		{"max_calls", limit(into(&c.Overrides.Calls, readCount))},
		{"max_sessions", limit(into(&c.Overrides.Sessions, readCount))},
		{"max_result_bytes", limit(into(&c.Overrides.ResultBytes, readCount))},
		{"timeout", limit(into(&c.Overrides.Timeout, readDuration))},
	})
	if err == nil && c.Tools == 0 {
		return fmt.Errorf("%s has no tools: under it, indent `tools:` with %s, %s or a list", c.Name, allTools, readOnlyTools)
	}
	d.callers = append(d.callers, c)
	return err
}

// checkOverrides holds a caller's limits to the ranges of the bridge's own.
func checkOverrides(c Caller) error {
	valid := quota.Limits{Rate: 1, Writes: 1, Calls: 1, Sessions: 1, ResultBytes: quota.MinResultBytes, Timeout: time.Second}
	if err := c.Limits(valid).Check(); err != nil {
		return errors.New(strings.ToLower(err.Error())) // the file spells the settings in lower case
	}
	return nil
}

func (d *document) readCredentials(list *yaml.Node) ([]Credential, error) {
	if list.Kind != yaml.SequenceNode && !isNull(list) {
		return nil, errors.New("credentials must be a list: start each with a hyphen")
	}
	var credentials []Credential
	for _, item := range list.Content {
		c, err := readCredential(item)
		if err != nil {
			return nil, located(item, err)
		}
		if line, taken := d.ids[c.ID]; taken {
			return nil, errorAt(item, "this credential is already on line %d: each belongs to one caller", line)
		}
		d.ids[c.ID] = item.Line
		credentials = append(credentials, c)
	}
	return credentials, nil
}

func readCredential(item *yaml.Node) (Credential, error) {
	var c Credential
	proofs := 0
	proof := func(kind Kind, read func(*yaml.Node) error) func(*yaml.Node) error {
		return func(n *yaml.Node) error {
			c.Kind = kind
			proofs++
			return read(n)
		}
	}
	err := readFields(item, []field{
		{"token_sha256", proof(Token, into(&c.ID, readHash))},
		{"path_sha256", proof(Path, into(&c.ID, readHash))},
		{"oauth_subject", proof(OAuth, into(&c.Subject, readText))},
		{"oauth_issuer", into(&c.Issuer, readText)},
		{"created", into(&c.Created, readTime)},
		{"expires", into(&c.Expires, readTime)},
	})
	switch {
	case err != nil:
		return c, err
	case proofs != 1 || (c.Kind == OAuth) != (c.Issuer != ""):
		return c, errors.New("a credential has one of token_sha256, path_sha256, or oauth_issuer with oauth_subject")
	case c.Kind == OAuth:
		c.ID = AccountID(c.Issuer, c.Subject)
	}
	return c, nil
}

// ParseTools reads tool names and the words all and read-only, as people list them.
func ParseTools(typed ...string) (tools.Set, error) {
	var set tools.Set
	for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(typed, " "), ",", " ")) {
		switch strings.ToLower(name) {
		case allTools:
			set |= tools.All
		case readOnlyTools:
			set |= tools.ReadOnly
		default:
			one, err := tools.ParseSet([]string{redact(name)})
			if err != nil {
				return 0, fmt.Errorf("%w, %s or %s", err, readOnlyTools, allTools)
			}
			set |= one
		}
	}
	return set, nil
}

// ToolWords is the shortest list that ParseTools reads as set.
func ToolWords(set tools.Set) []string {
	switch set {
	case tools.All:
		return []string{allTools}
	case tools.ReadOnly:
		return []string{readOnlyTools}
	}
	return set.Names()
}

func readTools(n *yaml.Node) (tools.Set, error) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	const most = 16 // an alias may repeat the list for every caller
	if len(items) > most {
		return 0, fmt.Errorf("the list of tools has more than %d entries", most)
	}
	var set tools.Set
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
	text := strings.TrimSpace(n.Value)
	switch {
	case n.Kind != yaml.ScalarNode || isNull(n) || text == "":
		return "", errors.New("a single value is missing here")
	case len(text) > most:
		return "", fmt.Errorf("this value is longer than %d bytes", most)
	}
	return text, nil
}

func readCount(n *yaml.Node) (int, error) {
	count, err := strconv.Atoi(n.Value)
	if err != nil || count < 1 {
		return 0, fmt.Errorf("%.20q is not a whole number above zero, such as 20", n.Value)
	}
	return count, nil
}

func readDuration(n *yaml.Node) (time.Duration, error) {
	span, err := ParseSpan(n.Value)
	if err == nil && span == 0 {
		return 0, errors.New("the timeout must be above zero")
	}
	return span, err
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

// readTime takes what YAML takes for a time, quoted or not. With no zone it is UTC.
func readTime(n *yaml.Node) (time.Time, error) {
	var t time.Time
	unquoted := yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(n.Value)}
	if err := unquoted.Decode(&t); err != nil || t.Unix() <= 0 {
		return t, fmt.Errorf("%.40q is not a time such as 2027-03-31 or 2027-03-31T12:00:00Z: for none, leave the line out", n.Value)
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
