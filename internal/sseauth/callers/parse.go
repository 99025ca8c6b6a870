package callers

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"aipibridge/internal/access"
)

const formatVersion = "1"

// Parse reads the text of a callers file. An error names the line at fault.
func Parse(text []byte) ([]Caller, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	return doc.callers, nil
}

// A Document is a valid file, as values and as the tree that keeps its comments.
type Document struct {
	tree    yaml.Node
	callers []Caller
	names   map[string]int // lower-case name to line
	ids     map[[sha256.Size]byte]int
}

// plain returns text as UTF-8 with LF, since the YAML library doubles the line
// breaks of comments that end in CRLF.
func plain(text []byte) []byte {
	text, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text) // bad bytes become U+FFFD
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

func parseDocument(text []byte) (*Document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(plain(text)))
	doc := &Document{names: map[string]int{}, ids: map[[sha256.Size]byte]int{}}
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
		{"callers", func(n *yaml.Node) error { return eachEntry(n, d.readCaller) }},
	})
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
	valid := access.Limits{Rate: 1, Writes: 1, Calls: 1, Sessions: 1, ResultBytes: access.MinResultBytes, Timeout: time.Second}
	if err := c.Limits(valid).Check(); err != nil {
		return errors.New(strings.ToLower(err.Error())) // the file spells the settings in lower case
	}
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
