package callers

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"aipibridge/internal/access"
)

// EmptyFile is the text of a file that has no caller yet.
const EmptyFile = "# Who may call the AIPI bridge. Edit it here or with `aipi-bridge token`; changes apply at once.\nversion: 1\n"

// NoCaller is the error for a name that no entry has.
func NoCaller(name string) error {
	return fmt.Errorf("no caller is named %s: see `aipi-bridge token list`", quote(name))
}

// Edit lets change alter the caller with this name, in any case, and returns it as
// saved. A caller that is not in the file yet comes with no tools.
func Edit(ctx context.Context, path, name string, change func(*Caller) error) (saved Caller, err error) {
	if !namePattern.MatchString(name) {
		return saved, errBadName
	}
	err = update(ctx, path, func(doc *document) error {
		e := doc.find(name)
		if e == nil {
			e = doc.add(name)
		}
		if e.mistake != nil {
			return e.mistake
		}
		old := e.Caller
		if err := change(&e.Caller); err != nil {
			return err
		}
		e.store(old)

		// Read the result as a bridge would, which checks that a new account is nobody else's.
		text, err := doc.encode()
		if err != nil {
			return err
		}
		result, err := decode(string(text))
		if err != nil {
			return err
		}
		e = result.find(name)
		saved = e.Caller
		return e.mistake
	})
	return saved, err
}

// Revoke removes every credential of a caller, even if its entry has a mistake.
// An entry that repeats its name or a credential loses its credentials too, or
// the revocation would mend that entry and put it in force.
func Revoke(ctx context.Context, path, name string) error {
	return update(ctx, path, func(doc *document) error {
		revoked := doc.find(name)
		if revoked == nil {
			return NoCaller(name)
		}
		for _, e := range doc.entries {
			if e.original == revoked.original {
				e.Credentials = nil
				e.storeCredentials()
			}
		}
		return nil
	})
}

// readForEdit takes a file that is missing or empty as one with no caller yet.
func readForEdit(path string) (*document, error) {
	saved, err := Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text := normalize(saved)
	if strings.Contains(text, "\uFFFD") {
		return nil, errors.New("it is not UTF-8, and would be garbled: save it as UTF-8")
	}
	doc, err := decode(text)
	if errors.Is(err, errEmpty) {
		return decode(strings.TrimSpace(text + "\n" + EmptyFile))
	}
	return doc, err
}

func (d *document) encode() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&d.tree), encoder.Close())
	if out.Len() > maxFileBytes {
		return nil, errTooLarge
	}
	return out.Bytes(), err
}

func (d *document) find(name string) *entry {
	for _, e := range d.entries {
		if strings.EqualFold(e.Name, name) {
			return e
		}
	}
	return nil
}

func (d *document) add(name string) *entry {
	root := d.tree.Content[0]
	if len(d.entries) == 0 {
		put(root, "callers", &yaml.Node{Kind: yaml.MappingNode})
	}
	e := &entry{Caller: Caller{Name: name}, body: &yaml.Node{Kind: yaml.MappingNode}}
	put(root.Content[indexOf(root, "callers")+1], name, e.body)
	return e
}

// store writes what differs from old into the tree.
func (e *entry) store(old Caller) {
	if e.Tools != old.Tools {
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, word := range ToolWords(e.Tools) {
			list.Content = append(list.Content, bare(word))
		}
		put(e.body, "tools", list)
	}
	for _, limit := range access.EachLimit {
		switch value := limit.Get(e.Overrides); value {
		case limit.Get(old.Overrides):
		case 0:
			put(e.body, limit.Key, bare("default"))
		default:
			put(e.body, limit.Key, bare(limit.Format(value)))
		}
	}
	if e.TextOnly != old.TextOnly {
		put(e.body, "text_only", bare(strconv.FormatBool(e.TextOnly)))
	}
	e.storeCredentials()
}

// storeCredentials writes them last in the entry, and each expiry above its hash,
// so that a file which is cut short grants nothing extra.
func (e *entry) storeCredentials() {
	key, list := bare("credentials"), &yaml.Node{Kind: yaml.SequenceNode}
	if e.body.Kind != yaml.MappingNode {
		key.HeadComment = takeComments(e.body)
		*e.body = yaml.Node{Kind: yaml.MappingNode}
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(e.body.Content, 2) {
		if slices.ContainsFunc(pair, holdsCredential) {
			key.HeadComment = takeComments(key, pair[0], pair[1])
		} else {
			kept = append(kept, pair...)
		}
	}
	e.body.Content = append(kept, key, list) //nolint:gocritic // kept replaces the old content

	for _, c := range e.Credentials {
		item := &yaml.Node{Kind: yaml.MappingNode}
		putTime(item, "created", c.Created)
		putTime(item, "expires", c.Expires)
		if c.Kind == OAuth {
			put(item, "oauth_issuer", quoted(c.Issuer))
			put(item, "oauth_subject", quoted(c.Subject))
		} else {
			put(item, string(c.Kind)+"_sha256", bare(hex.EncodeToString(c.ID[:])))
		}
		list.Content = append(list.Content, item)
	}
}

var credentialKey = regexp.MustCompile(`(?i)^(credentials|(token|path)_sha256|oauth_subject)$`)

// holdsCredential also finds one under a misspelt key, which mending the key would bring back.
func holdsCredential(node *yaml.Node) bool {
	return credentialKey.MatchString(node.Value) || slices.ContainsFunc(node.Content, holdsCredential)
}

func bare(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func quoted(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: text, Style: yaml.DoubleQuotedStyle}
}

func putTime(mapping *yaml.Node, key string, t time.Time) {
	if !t.IsZero() {
		put(mapping, key, bare(t.UTC().Format(time.RFC3339)))
	}
}

// put sets a key of a mapping. The comments of its old value move above the key.
func put(mapping *yaml.Node, key string, value *yaml.Node) {
	i := indexOf(mapping, key)
	if i < 0 {
		mapping.Content = append(mapping.Content, bare(key), value)
		return
	}
	mapping.Content[i].HeadComment = takeComments(mapping.Content[i : i+2]...)
	mapping.Content[i+1] = value
}

// takeComments removes the comments from these nodes and all that they hold, and returns them.
func takeComments(nodes ...*yaml.Node) string {
	var comments []string
	for _, node := range nodes {
		comments = append(comments, node.HeadComment, node.LineComment, takeComments(node.Content...), node.FootComment)
		node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	}
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}
