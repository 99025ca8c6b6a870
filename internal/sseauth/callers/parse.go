package callers

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"aipibridge/internal/access"
)

const formatVersion = "1"

// Parse reads the text of a callers file. An error names the line at fault.
func Parse(text []byte) ([]Caller, error) {
	doc, err := parseDocument(text)
	if err := cmp.Or(doc.mistake, err); err != nil {
		return nil, err
	}
	return doc.callers, nil
}

// A Document is a file, as values and as the tree that keeps its comments.
type Document struct {
	tree    yaml.Node
	callers []Caller       // those whose entries are valid
	mistake error          // the first in any other entry
	names   map[string]int // lower-case name to line
	ids     map[[sha256.Size]byte]int
}

// Mistake returns the first error in a caller's entry. Only Revoke works on such a file.
func (d *Document) Mistake() error { return d.mistake }

// parseDocument reads on past a mistake in an entry, so that it holds back no revocation.
func parseDocument(text []byte) (*Document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(normalize(text)))
	doc := &Document{names: map[string]int{}, ids: map[[sha256.Size]byte]int{}}
	if err := decoder.Decode(&doc.tree); errors.Is(err, io.EOF) {
		return doc, errEmpty
	} else if err != nil {
		return doc, syntaxError(err)
	}
	var more yaml.Node
	if err := decoder.Decode(&more); err == nil {
		return doc, errorAt(&more, "a second YAML document starts here: remove the ---")
	} else if !errors.Is(err, io.EOF) {
		return doc, syntaxError(err)
	}
	return doc, doc.readRoot(doc.tree.Content[0])
}

var errEmpty = errors.New("the file is empty: add a caller with `bridge token new NAME`")

func syntaxError(err error) error {
	return fmt.Errorf("%s (YAML is indented with spaces, and a colon is followed by one)",
		redact(strings.TrimPrefix(err.Error(), "yaml: ")))
}

func (d *Document) readRoot(root *yaml.Node) error {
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
		{"callers", func(n *yaml.Node) error { return eachEntry(n, d.readEntry) }},
	})
}

func (d *Document) readEntry(name, body *yaml.Node) error {
	d.mistake = cmp.Or(d.mistake, located(name, d.readCaller(name, body)))
	return nil
}

func (d *Document) readCaller(name, body *yaml.Node) error {
	if err := checkName(name.Value); err != nil {
		return err
	}
	if line, taken := d.names[strings.ToLower(name.Value)]; taken {
		return fmt.Errorf("the caller %s is already on line %d", name.Value, line)
	}
	d.names[strings.ToLower(name.Value)] = name.Line

	c := Caller{Name: name.Value}
	fields := []field{
		{"tools", into(&c.Tools, readTools)},
		{"credentials", into(&c.Credentials, d.readCredentials)},
		{"text_only", into(&c.TextOnly, readSwitch)},
	}
	for _, limit := range access.EachLimit {
		fields = append(fields, field{limit.Key, func(n *yaml.Node) error {
			value, err := ParseLimit(limit, n.Value)
			limit.Set(&c.Overrides, value)
			return err
		}})
	}
	if err := readFields(body, fields); err != nil {
		return err
	}
	if c.Tools == 0 {
		return fmt.Errorf("%s has no tools: under it, indent `tools:` with %s, %s or a list", c.Name, allTools, readOnlyTools)
	}
	d.callers = append(d.callers, c)
	return nil
}

func (d *Document) readCredentials(list *yaml.Node) ([]Credential, error) {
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
	kinds := 0
	as := func(kind Kind, read func(*yaml.Node) error) func(*yaml.Node) error {
		return func(n *yaml.Node) error {
			c.Kind = kind
			kinds++
			return read(n)
		}
	}
	err := readFields(item, []field{
		{"token_sha256", as(Token, into(&c.ID, readHash))},
		{"path_sha256", as(Path, into(&c.ID, readHash))},
		{"oauth_subject", as(OAuth, into(&c.Subject, readText))},
		{"oauth_issuer", into(&c.Issuer, readText)},
		{"created", into(&c.Created, readTime)},
		{"expires", into(&c.Expires, readExpiry)},
	})
	switch {
	case err != nil:
		return c, err
	case kinds != 1 || (c.Kind == OAuth) != (c.Issuer != ""):
		return c, errors.New("a credential has one of token_sha256, path_sha256, or oauth_issuer with oauth_subject")
	case c.Kind == OAuth:
		c.ID = AccountID(c.Issuer, c.Subject)
	}
	return c, nil
}
