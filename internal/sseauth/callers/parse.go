package callers

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A LineError is a mistake on one line of the file.
type LineError struct {
	Line int
	Err  error
}

func (e LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// at gives err the line of a node, unless it has a closer one.
func at(node *yaml.Node, err error) error {
	if err == nil || errors.As(err, new(LineError)) {
		return err
	}
	return LineError{node.Line, err}
}

// Parse returns the valid entries, together with an error for each of the others.
// A mistake outside the entries leaves none valid.
func Parse(text []byte) ([]Caller, error) {
	doc, err := decode(normalize(text))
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

var (
	// What a page, a chat or a word processor leaves in text that was copied from it.
	invisible = regexp.MustCompile("[\u200b\u200e\u200f\u2060\ufeff]")
	oddSpace  = regexp.MustCompile(`[^ \P{Zs}]`)
	codeFence = regexp.MustCompile("(?m)^[ \t]*(```+|~~~+)[ \t]*\\w*[ \t]*$")

	// The YAML library doubles the line breaks of comments that end in CRLF.
	lineEnd = regexp.MustCompile(`\r\n?`)
)

// normalize returns text as UTF-8 with LF and plain spaces. Each line keeps its number.
func normalize(saved []byte) string {
	text, _, _ := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(saved)) // bad bytes become U+FFFD
	text = invisible.ReplaceAllString(text, "")
	text = lineEnd.ReplaceAllString(text, "\n")
	text = oddSpace.ReplaceAllString(text, " ")
	return codeFence.ReplaceAllString(text, "")
}

// A document is the file as values, and as the YAML tree. Only the tree knows the
// line of each value, and only it keeps comments through an edit.
type document struct {
	tree    yaml.Node
	entries []*entry
	owners  map[ID]*entry // of each credential and each name
}

type entry struct {
	Caller
	key, body *yaml.Node
	mistake   error
	twins     []*entry // entries with the same name or one of the same credentials
}

var errEmpty = errors.New("the file is empty: add a caller with `aipi-bridge token new NAME`")

func decode(text string) (*document, error) {
	doc := &document{owners: map[ID]*entry{}}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&doc.tree)
	if errors.Is(err, io.EOF) {
		return nil, errEmpty
	}
	if err != nil {
		return nil, syntaxError(err)
	}
	var more yaml.Node
	err = decoder.Decode(&more)
	if err == nil {
		return nil, at(&more, errors.New("a second YAML document starts here: remove the ---"))
	}
	if !errors.Is(err, io.EOF) {
		return nil, syntaxError(err)
	}
	if err := expandAliases(&doc.tree, map[*yaml.Node]int{}); err != nil {
		return nil, err
	}
	return doc, doc.readRoot(doc.tree.Content[0])
}

// expandAliases puts a copy of its value in the place of each YAML alias, so that an
// edit of one caller cannot reach another. sizes holds those of the nodes that are done.
func expandAliases(node *yaml.Node, sizes map[*yaml.Node]int) error {
	size := 1 + len(node.Value)
	for _, child := range node.Content {
		if err := expandAliases(child, sizes); err != nil {
			return err
		}
		size += sizes[child]
	}
	if value := node.Alias; value != nil {
		size = sizes[value]
		*node = yaml.Node{
			Kind: value.Kind, Tag: value.Tag, Style: value.Style, Value: value.Value, Content: slices.Clone(value.Content),
			Line: node.Line, LineComment: node.LineComment, FootComment: node.FootComment,
		}
	}
	if size == 0 || size > 2*maxFileBytes {
		return at(node, errors.New("an alias here holds itself, or repeats too much"))
	}
	node.Anchor = ""
	sizes[node] = size
	return nil
}

// syntaxError takes the line from the library's message, which is its only form.
func syntaxError(err error) error {
	line := 1 // the one line that the library does not name
	_, _ = fmt.Sscanf(err.Error(), "yaml: line %d", &line)
	return LineError{line, fmt.Errorf("this is not YAML, which is indented with spaces and has one after each colon (%w)", err)}
}

func (d *document) readRoot(root *yaml.Node) error {
	// The version is checked first, because the keys of a later format are not typos.
	version := indexOf(root, "version")
	if version < 0 || root.Content[version+1].Value != "1" {
		return at(root, errors.New("the file must start with `version: 1`, the only format that this bridge reads"))
	}
	return eachField(root, func(key string, value *yaml.Node) error {
		switch key {
		case "version":
			return nil
		case "callers":
			return eachPair(value, d.readEntry)
		}
		return unknownKey(key, "version and callers")
	})
}

// A name becomes a metric label and a log field, so it is short and plain.
var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,47}$`)
	errBadName  = errors.New("a caller's name has up to 48 letters, digits, dots, hyphens and underscores")
)

// readEntry keeps a mistake in the entry, so that it costs no other caller.
func (d *document) readEntry(key, body *yaml.Node) error {
	e := &entry{Caller: Caller{Name: key.Value}, key: key, body: body}
	d.entries = append(d.entries, e)
	e.mistake = at(key, e.read())
	d.claim(e, key, "name", Hash("\n"+strings.ToLower(e.Name))) // no secret starts with a line break
	d.claimCredentials(e, body)
	return nil
}

// claimCredentials finds every credential under node, whatever is wrong around it.
// Otherwise a typo in one of two entries that share a credential would put the other in force.
func (d *document) claimCredentials(e *entry, node *yaml.Node) {
	if credential, _ := readCredential(node); credential.ID != (ID{}) {
		d.claim(e, node, "credential", credential.ID)
	}
	for _, child := range node.Content {
		d.claimCredentials(e, child)
	}
}

// claim makes a mistake of both entries that share a name or a credential, since
// nothing says which of them was meant.
func (d *document) claim(e *entry, node *yaml.Node, what string, id ID) {
	owner := d.owners[id]
	if owner == nil {
		d.owners[id] = e
		return
	}
	e.addTwin(owner, node, what)
	owner.addTwin(e, owner.key, what)
}

func (e *entry) addTwin(twin *entry, node *yaml.Node, what string) {
	e.twins = append(e.twins, twin)
	e.mistake = cmp.Or(e.mistake, at(node, fmt.Errorf("the entry on line %d has the same %s", twin.key.Line, what)))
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

func readCredential(item *yaml.Node) (c Credential, err error) {
	var kinds []Kind
	err = eachField(item, func(key string, value *yaml.Node) (err error) {
		switch key {
		case "token_sha256", "path_sha256":
			kinds = append(kinds, Kind(strings.TrimSuffix(key, "_sha256")))
			c.ID, err = readHash(value.Value)
		case "oauth_subject":
			kinds = append(kinds, OAuth)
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
	isAccount := slices.Contains(kinds, OAuth)
	hasIssuer := c.Issuer != ""
	if len(kinds) != 1 || isAccount != hasIssuer {
		return c, cmp.Or(err, errors.New("a credential has one of token_sha256, path_sha256, or oauth_issuer with oauth_subject"))
	}
	c.Kind = kinds[0]
	if isAccount {
		c.ID = AccountID(c.Issuer, c.Subject)
	}
	return c, err
}

// An unknown key is a mistake, or a misspelt `expires` would leave a token that lasts for ever.
func unknownKey(key, known string) error {
	return fmt.Errorf("unknown key %s: at this indent the keys are %s", quote(key), known)
}

// eachField gives each key of a mapping in lower case, and refuses a repeated one.
func eachField(mapping *yaml.Node, read func(key string, value *yaml.Node) error) error {
	lines := map[string]int{}
	return eachPair(mapping, func(key, value *yaml.Node) error {
		name := strings.ToLower(key.Value)
		if first := lines[name]; first != 0 {
			return fmt.Errorf("%s is already on line %d", key.Value, first)
		}
		lines[name] = key.Line
		return read(name, value)
	})
}

// eachPair reads all of a mapping, and returns its first mistake.
func eachPair(mapping *yaml.Node, read func(key, value *yaml.Node) error) (first error) {
	if mapping.Kind != yaml.MappingNode && !isNull(mapping) {
		return at(mapping, errNoMapping)
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		first = cmp.Or(first, at(pair[0], read(pair[0], pair[1])))
	}
	return first
}

var errNoMapping = errors.New("lines of the form `name: value` are expected here")

// indexOf finds a key, in any case, in the keys and values that alternate in a mapping's Content.
func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if strings.EqualFold(mapping.Content[i].Value, key) {
			return i
		}
	}
	return -1
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
