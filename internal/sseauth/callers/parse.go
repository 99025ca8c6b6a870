package callers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse returns the valid entries, together with an error for each of the others.
// A mistake outside the entries leaves none valid.
func Parse(text string) ([]Caller, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	var valid []Caller
	var mistakes []error
	for _, e := range doc.entries {
		if e.mistake == nil {
			valid = append(valid, e.Caller)
		} else {
			mistakes = append(mistakes, fmt.Errorf("%w, so %s is not served", e.mistake, quote(e.Name)))
		}
	}
	return valid, errors.Join(mistakes...)
}

// A document is the file as values, and as the YAML tree. Only the tree knows the
// line of each value, and only it keeps comments through an edit.
type document struct {
	tree    yaml.Node
	callers *yaml.Node // the mapping that holds the entries, or nil
	entries []*entry
	owners  map[any]*entry // by credential's ID, and by lower-case name
}

type entry struct {
	Caller
	key, body  *yaml.Node
	mistake    error
	duplicates []*entry // those with the same name, or with one of the same credentials
}

func parseDocument(text string) (*document, error) {
	doc := &document{owners: map[any]*entry{}}
	if err := decodeYAML(text, &doc.tree); err != nil {
		return nil, err
	}
	root := doc.tree.Content[0]
	var version string
	err := eachField(root, func(key string, value *yaml.Node) error {
		switch key {
		case "version":
			version = value.Value
			return nil
		case "callers":
			doc.callers = value
			return eachPair(value, doc.readEntry)
		}
		return unknownKey(key, "version and callers")
	})
	// This comes before any other mistake, because the keys of a later format are not typos.
	if version != "1" {
		return nil, at(root, errors.New("the file must start with `version: 1`, the only format that this bridge reads"))
	}
	return doc, err
}

// A name becomes a metric label and a log field, so it is short and plain.
var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,47}$`)
	errBadName  = errors.New("a caller's name has up to 48 letters, digits, dots, hyphens and underscores, and starts with a letter or digit")
)

// readEntry keeps a mistake in the entry, so that it costs no other caller.
func (d *document) readEntry(key, body *yaml.Node) error {
	e := &entry{Caller: Caller{Name: key.Value}, key: key, body: body}
	d.entries = append(d.entries, e)
	e.mistake = at(key, e.read())
	d.claim(e, key, "name", strings.ToLower(e.Name))
	d.claimCredentials(e, body)
	return nil
}

func (e *entry) read() error {
	if !namePattern.MatchString(e.Name) {
		return errBadName
	}
	err := eachField(e.body, func(key string, value *yaml.Node) (err error) {
		switch key {
		case "tools":
			e.Tools, err = readTools(value)
		case "text_only":
			e.TextOnly, err = readSwitch(value.Value)
		case "credentials":
			err = e.readCredentials(value)
		default:
			err = e.SetLimit(key, value.Value)
		}
		return err
	})
	if err == nil && e.Tools == 0 {
		return errors.New("the entry has no tools: under its name, indent `tools:` with all, read-only or a list")
	}
	return err
}

func (e *entry) readCredentials(list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode && !isNull(list) {
		return errors.New("credentials must be a list: start each with a hyphen")
	}
	for _, item := range list.Content {
		credential, err := readCredential(item)
		if err != nil {
			return at(item, err)
		}
		e.Credentials = append(e.Credentials, credential)
	}
	return nil
}

// A credential has exactly one of these keys.
var credentialKinds = map[string]Kind{"token_sha256": Token, "path_sha256": Path, "oauth_subject": OAuth}

func readCredential(item *yaml.Node) (c Credential, err error) {
	kinds := 0
	err = eachField(item, func(key string, value *yaml.Node) (err error) {
		if kind, found := credentialKinds[key]; found {
			c.Kind = kind
			kinds++
		}
		switch key {
		case "token_sha256", "path_sha256":
			c.ID, err = readHash(value.Value)
		case "oauth_subject":
			c.Subject, err = readText(value)
		case "oauth_issuer":
			c.Issuer, err = readText(value)
		case "created":
			c.Created, err = readTime(value.Value)
		case "expires":
			c.Expires, err = readExpiry(value.Value)
		default:
			err = unknownKey(key, "token_sha256, path_sha256, oauth_issuer, oauth_subject, created and expires")
		}
		return err
	})
	isAccount := c.Kind == OAuth
	hasIssuer := c.Issuer != ""
	if kinds != 1 || isAccount != hasIssuer {
		return c, cmp.Or(err, errors.New("a credential has one of token_sha256, path_sha256, or oauth_issuer with oauth_subject"))
	}
	if isAccount {
		c.ID = AccountID(c.Issuer, c.Subject)
	}
	return c, err
}
